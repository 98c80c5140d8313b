'use strict';

/** Each CPU's event rate over time, on which a range can be chosen. */
class Timeline {
  /** `onRange` is given [from, to] in nanoseconds since the first sample, or null for all. */
  constructor(span, onRange) {
    this.span = span;
    this.onRange = onRange;
    this.plot = byId('plot');
    this.plot.onpointerdown = (pointer) => this.press(pointer);
    this.plot.onpointermove = (pointer) => this.move(pointer);
    this.plot.onpointerup = (pointer) => this.release(pointer);
    this.plot.onpointercancel = () => { this.anchor = null; };
    this.plot.onpointerleave = hideTip;
    this.plot.onkeydown = (key) => this.type(key);
    this.anchor = null;
  }

  show(event, threads) {
    this.event = event;
    this.threads = threads;
    this.grain = event.stacks.slice_ns;
    this.laneHeight = clamp(Math.floor(240 / event.cpus.length), 15, 34);
    byId('timeline').style.setProperty('--lane-height', `${this.laneHeight}px`);
    byId('lane-names').replaceChildren(...event.cpus.map((lane) => (
      element('div', lane.lost || lane.lost_at.length ? 'lost' : '', Timeline.nameOf(lane)))));
    this.sumBars();
    this.drawBars();
    this.drawMarks();
    this.drawAxis();
  }

  static nameOf({cpu}) {
    return cpu < 0 ? 'any CPU' : `CPU ${cpu}`;
  }

  sumBars() {
    const {event} = this;
    const slices = this.span / event.rates.slice_ns;
    // A bar of only a few samples would show the beat of the sampling, not the rate.
    const most = clamp(event.samples / event.cpus.length / 12, 24, this.plot.clientWidth / 3);
    const group = Math.max(1, Math.ceil(slices / most));
    this.barTime = group * event.rates.slice_ns;
    // The last bar takes in the remainder, which alone would be too short to give a rate.
    const count = Math.max(1, Math.floor(slices / group));
    this.bars = event.cpus.map(() => new Float64Array(count));
    const lanes = new Map(event.cpus.map(({cpu}, lane) => [cpu + 1, this.bars[lane]]));
    forEachCell(event, event.rates, (thread, place, slice, _, weight) => {
      const bar = Math.min(Math.floor(slice / group), count - 1);
      if (this.threads[thread]) lanes.get(place)[bar] += weight;
    });
    this.barEnd = (bar) => (bar === count - 1 ? this.span : (bar + 1) * this.barTime);
    this.peak = 0;
    for (const rates of this.bars) {
      for (let bar = 0; bar < count; ++bar) {
        rates[bar] /= this.barEnd(bar) - bar * this.barTime;
        if (event.is_clock && event.cpus[0].cpu >= 0) rates[bar] = Math.min(rates[bar], 1);
        this.peak = Math.max(this.peak, rates[bar]);
      }
    }
    byId('scale').textContent = `full height is ${formatRate(this.peak, event.is_clock)}`;
  }

  drawBars() {
    const canvas = byId('lanes');
    const height = this.bars.length * this.laneHeight;
    canvas.style.height = `${height}px`;
    canvas.width = this.plot.clientWidth * devicePixelRatio;
    canvas.height = height * devicePixelRatio;
    const pen = canvas.getContext('2d');
    const colours = getComputedStyle(canvas);
    const x = (time) => Math.round(canvas.width * time / this.span);
    const full = (this.laneHeight - 3) * devicePixelRatio;
    this.bars.forEach((rates, lane) => {
      const top = lane * this.laneHeight * devicePixelRatio;
      pen.fillStyle = colours.getPropertyValue('--lane');
      pen.fillRect(0, top, canvas.width, full);
      pen.fillStyle = colours.getPropertyValue('--bars');
      rates.forEach((rate, bar) => {
        const tall = rate > 0 ? Math.max(1, full * rate / this.peak) : 0;
        const left = x(bar * this.barTime);
        pen.fillRect(left, top + full - tall, x(this.barEnd(bar)) - left, tall);
      });
    });
  }

  drawMarks() {
    const marks = document.createDocumentFragment();
    for (const kind of ['lost', 'throttled']) {
      const before = marks.childElementCount;
      this.event.cpus.forEach((lane, index) => {
        for (const [from, to] of lane[`${kind}_at`]) {
          const mark = marks.appendChild(element('div', `mark ${kind}`));
          mark.style.top = `${index * this.laneHeight}px`;
          mark.style.left = `min(${this.percent(from)}, 100% - 3px)`;
          mark.style.width = this.percent(to - from);
        }
      });
      byId(`${kind}-key`).hidden = marks.childElementCount === before;
    }
    byId('marks').replaceChildren(marks);
  }

  drawAxis() {
    const least = this.span / Math.max(1, this.plot.clientWidth / 90);
    const power = 10 ** Math.floor(Math.log10(least));
    const step = power * [1, 2, 5, 10].find((factor) => factor * power >= least);
    const axis = byId('axis');
    axis.style.width = `${this.plot.clientWidth}px`;
    axis.replaceChildren();
    for (let time = 0; time < this.span - 0.6 * least; time += step) {
      axis.appendChild(element('span', '', formatTime(time, step))).style.left = this.percent(time);
    }
  }

  percent(time) {
    return `${100 * Math.min(time, this.span) / this.span}%`;
  }

  select(range) {
    this.range = range;
    const selection = byId('selection');
    selection.hidden = !range;
    byId('range').textContent = 'Drag to look at a part of the time';
    if (!range) return;
    selection.style.setProperty('--from', this.percent(range[0]));
    selection.style.setProperty('--to', this.percent(range[1]));
    byId('range').textContent =
        range.map((time) => formatTime(Math.min(time, this.span), this.grain)).join(' to ');
  }

  /** The nearest range of whole slices, which is what the stacks can be narrowed to. */
  snap(from, to) {
    const slices = Math.ceil(this.span / this.grain);
    const first = clamp(Math.round(from / this.grain), 0, slices - 1);
    const end = to >= this.span ? slices : clamp(Math.round(to / this.grain), first + 1, slices);
    return [first * this.grain, end * this.grain];
  }

  timeAt(x) {
    const {left, width} = this.plot.getBoundingClientRect();
    return this.span * clamp((x - left) / width, 0, 1);
  }

  press(pointer) {
    if (pointer.button !== 0) return;
    this.plot.setPointerCapture(pointer.pointerId);
    this.anchor = pointer.clientX;
    hideTip();
  }

  /** Null for what is only a click. */
  draggedTo({clientX}) {
    if (Math.abs(clientX - this.anchor) < 3) return null;
    const ends = [this.timeAt(this.anchor), this.timeAt(clientX)];
    return this.snap(Math.min(...ends), Math.max(...ends));
  }

  move(pointer) {
    if (this.anchor !== null) return this.onRange(this.draggedTo(pointer));
    const y = pointer.clientY - this.plot.getBoundingClientRect().top;
    const index = clamp(Math.floor(y / this.laneHeight), 0, this.bars.length - 1);
    const [lane, rates] = [this.event.cpus[index], this.bars[index]];
    const time = this.timeAt(pointer.clientX);
    const rate = rates[Math.min(Math.floor(time / this.barTime), rates.length - 1)];
    showTip(pointer, [
      `${Timeline.nameOf(lane)} at ${formatTime(time, this.barTime)}`,
      formatRate(rate, this.event.is_clock),
      lane.lost && `${counted(lane.lost, 'sample')} lost in the whole run`,
      lane.throttled && `throttled ${counted(lane.throttled, 'time')} in the whole run`,
    ]);
  }

  release(pointer) {
    if (this.anchor !== null) this.onRange(this.draggedTo(pointer));
    this.anchor = null;
  }

  type(key) {
    const end = this.snap(0, this.span)[1];
    const step = this.grain * Math.ceil(end / this.grain / 40);
    const [from, to] = this.range ?? [0, end];
    const shifted = (by) => [from + by, to + by];
    const range = {
      ArrowLeft: this.range ? shifted(-Math.min(step, from)) : this.snap(end - 4 * step, end),
      ArrowRight: this.range ? shifted(Math.min(step, end - to)) : this.snap(0, 4 * step),
      ArrowUp: this.snap(from - (to === end ? step : 0), to + step),
      ArrowDown: this.snap(from, to - step),
      Escape: null,
    }[key.key];
    if (range === undefined || key.altKey) return;
    key.preventDefault();
    this.onRange(range);
  }
}
