'use strict';

const MOST_ROWS = 20;

/** The functions with the most weight in what is chosen. */
class Hottest {
  /** `onPick` is given the frame id of a function that was clicked. */
  constructor(onPick) {
    this.onPick = onPick;
    this.order = 'self';
    const buttons = byId('hottest').tHead.querySelectorAll('button');
    for (const button of buttons) {
      button.onclick = () => {
        for (const other of buttons) other.parentNode.removeAttribute('aria-sort');
        button.parentNode.setAttribute('aria-sort', 'descending');
        this.order = button.value;
        this.show(this.rows, this.whole);
      };
    }
  }

  show(rows, whole) {
    Object.assign(this, {rows, whole});
    rows.sort((a, b) => b[this.order] - a[this.order] || b.total - a.total);
    byId('hottest').tBodies[0].replaceChildren(
        ...rows.slice(0, MOST_ROWS).map((row) => this.makeRow(row)));
  }

  makeRow({frame, id, self, total}) {
    const row = element('tr');
    for (const weight of [self, total]) {
      const share = formatShare(weight, this.whole);
      row.appendChild(element('td', 'share', share)).style.setProperty('--part', share);
    }
    if (frame.leftOut) row.lastChild.prepend('≥');
    const button = element('button', '', frame.brief + (frame.inlined ? ' (inlined)' : ''));
    button.title = frame.name;
    button.onclick = () => this.onPick(id);
    row.appendChild(element('td')).append(button);
    row.appendChild(element('td', 'file', baseName(frame.file))).title = frame.file;
    return row;
  }
}
