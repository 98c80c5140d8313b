'use strict';

/** In pixels. Lanes shrink so that all CPUs are in view at once, as far as that can be seen. */
const LANES_HEIGHT = 288;
const LANE_NAME_HEIGHT = 15;
/** A lane lower than this has no room for bars, and shows the rate as the colour's strength. */
const LOWEST_BAR_LANE = 8;
/** A bar with fewer samples says too little about a rate, and is described by their number. */
const FEWEST_FOR_A_RATE = 5;

/** Each CPU's event rate over time, on which a range can be chosen. */
class Timeline {
  /** `onRange` is given [from, to] in nanoseconds since the first sample, or null for all. */
  constructor({span_ns: span, sampled_ns: sampled, threads, is_wall_time: isWallTime}, onRange) {
    this.span = span;
    this.isWallTime = isWallTime;
    // The bars end with the last sample. Only a loss can come after it.
    this.sampled = sampled || span;
    this.isOneThread = threads.map(({tid}) => tid >= 0);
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
    this.laneHeight = clamp(Math.floor(LANES_HEIGHT / event.cpus.length), 2, 34);
    this.barHeight = this.laneHeight - Math.min(3, Math.floor(this.laneHeight / 4));
    byId('timeline').style.setProperty('--bar-height', `${this.barHeight}px`);
    this.drawNames();
    this.sumBars();
    this.drawBars();
    this.drawMarks();
    this.drawAxis();
  }

  nameOf({cpu}) {
    if (this.isWallTime && cpu >= 0) return nameOfState(STATES[cpu]);
    return cpu < 0 ? 'any CPU' : `CPU ${cpu}`;
  }

  /** Where lanes are lower than a line of text, several share one name. */
  drawNames() {
    const {cpus} = this.event;
    const step = 2 ** Math.max(0, Math.ceil(Math.log2(LANE_NAME_HEIGHT / this.laneHeight)));
    const names = [];
    for (let first = 0; first < cpus.length; first += step) {
      const lanes = cpus.slice(first, first + step);
      const lost = lanes.some((lane) => lane.lost || lane.lost_at.length);
      const name = this.nameOf(lanes[0]) + (lanes.length > 1 ? `–${lanes.at(-1).cpu}` : '');
      names.push(element('div', lost ? 'lost' : '', name));
      names.at(-1).style.height = `${step * this.laneHeight}px`;
      names.at(-1).style.lineHeight = `${step > 1 ? step * this.laneHeight : this.barHeight}px`;
    }
    byId('lane-names').replaceChildren(...names);
    byId('timeline-section').style.setProperty('--names-width', step > 1 ? '94px' : '64px');
  }

  /** Fills `bars` with each lane's rates, and `counts` with the samples behind them. */
  sumBars() {
    const {event} = this;
    const slices = this.sampled / event.rates.slice_ns;
    // A bar of only a few samples would show the beat of the sampling, not the rate.
    const most = clamp(event.samples / event.cpus.length / 12, 24, this.plot.clientWidth / 3);
    const group = Math.max(1, Math.ceil(slices / most));
    this.barTime = group * event.rates.slice_ns;
    // The last bar takes in the remainder, which alone would be too short to give a rate.
    const count = Math.max(1, Math.floor(slices / group));
    this.barEnd = (bar) => (bar === count - 1 ? this.sampled : (bar + 1) * this.barTime);
    this.bars = event.cpus.map(() => new Float64Array(count));
    this.counts = event.cpus.map(() => new Float64Array(count));
    const laneOf = new Map(event.cpus.map(({cpu}, lane) => [cpu + 1, lane]));

    // Whole samples rarely fit a bar exactly, but no CPU and no thread is busy for more than all of
    // it. A thread's cells come together and in order, so its sum for a bar is a running one.
    let running = {};
    forEachCell(event, event.rates, (thread, place, slice, samples, weight) => {
      if (!this.threads[thread]) return;
      const [lane, bar] = [laneOf.get(place), Math.min(Math.floor(slice / group), count - 1)];
      let rate = weight / this.barLength(bar);
      if (event.is_clock && place > 0) {
        rate = Math.min(rate, 1 - this.bars[lane][bar]);
      } else if (event.is_clock && this.isOneThread[thread]) {
        if (running.thread !== thread || running.bar !== bar) running = {thread, bar, rate: 0};
        rate = Math.min(rate, 1 - running.rate);
        running.rate += rate;
      }
      this.bars[lane][bar] += rate;
      this.counts[lane][bar] += samples;
    });

    let highest = [0, 0];
    this.peak = 0;
    this.bars.forEach((rates, lane) => rates.forEach((rate, bar) => {
      if (rate > this.peak) [this.peak, highest] = [rate, [lane, bar]];
    }));
    const full = this.laneHeight < LOWEST_BAR_LANE ? 'colour' : 'height';
    byId('scale').textContent = this.peak ? `full ${full} is ${this.describeBar(...highest)}` : '';
  }

  barLength(bar) {
    return this.barEnd(bar) - bar * this.barTime;
  }

  describeBar(lane, bar) {
    if (this.isWallTime) return `${Number(this.bars[lane][bar].toPrecision(3))} threads`;
    const samples = this.counts[lane][bar];
    return samples < FEWEST_FOR_A_RATE ?
      `${counted(samples, 'sample')} in ${formatTime(this.barLength(bar))}` :
      formatRate(this.bars[lane][bar], this.event.is_clock);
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
    const full = this.barHeight * devicePixelRatio;
    const asColour = this.laneHeight < LOWEST_BAR_LANE;
    this.bars.forEach((rates, lane) => {
      const top = lane * this.laneHeight * devicePixelRatio;
      pen.globalAlpha = 1;
      pen.fillStyle = colours.getPropertyValue('--lane');
      pen.fillRect(0, top, canvas.width, full);
      const state = this.isWallTime && STATES[this.event.cpus[lane].cpu];
      pen.fillStyle = colours.getPropertyValue(`--${state || 'bars'}`);
      rates.forEach((rate, bar) => {
        if (rate === 0) return;
        const tall = asColour ? full : Math.max(1, full * rate / this.peak);
        if (asColour) pen.globalAlpha = Math.max(0.15, rate / this.peak);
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
    axis.style.maxWidth = `${this.plot.clientWidth}px`;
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
    const lane = this.event.cpus[index];
    const time = this.timeAt(pointer.clientX);
    const bar = Math.min(Math.floor(time / this.barTime), this.bars[index].length - 1);
    const inLoss = lane.lost_at.some(([from, to]) => from <= time && time <= to);
    showTip(pointer, [
      `${this.nameOf(lane)} at ${formatTime(time, this.barTime)}`,
      inLoss ? 'samples were lost here' : time <= this.sampled && this.describeBar(index, bar),
      lane.lost && `${counted(lane.lost, 'sample')} lost in the whole run`,
      lane.missed_periods && `${counted(lane.missed_periods, 'missed period')} in the whole run`,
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
