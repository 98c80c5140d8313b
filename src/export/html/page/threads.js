'use strict';

/** The menu of processes and threads. Its values mean the same for every event. */
class ThreadMenu {
  constructor(threads, isWallTime) {
    this.threads = threads;
    this.isWallTime = isWallTime;
    this.processes = new Map();
    threads.forEach(({pid}, index) => {
      if (!this.processes.has(pid)) this.processes.set(pid, []);
      this.processes.get(pid).push(index);
    });
  }

  /** For each thread, whether the menu's `value` includes it. */
  included(value) {
    return this.threads.map(({pid}, index) => (
      ['all', `process ${pid}`, `thread ${index}`].includes(value)));
  }

  /**
   * Lists what has samples of `event`, busiest first, and `chosen` even if it has none. The threads
   * of a process that has several come under an entry for the process.
   */
  show(event, chosen) {
    const samples = this.threads.map(() => 0);
    forEachCell(event, event.rates, (thread, cpu, slice, count) => { samples[thread] += count; });
    const sum = (members) => members.reduce((all, index) => all + samples[index], 0);
    const options = [new Option('All threads', 'all')];
    const offer = (value, text, count) => {
      if (count === 0 && value !== chosen) return;
      options.push(new Option(`${text} (${formatSamples(count, this.isWallTime)})`, value));
    };
    for (const [pid, members] of [...this.processes].sort(([, a], [, b]) => sum(b) - sum(a))) {
      const grouped = members.length > 1 && pid >= 0;
      if (grouped) offer(`process ${pid}`, `Process ${pid}`, sum(members));
      for (const index of members.sort((a, b) => samples[b] - samples[a])) {
        const {name, tid} = this.threads[index];
        const indent = grouped ? '\u2003' : '';
        offer(`thread ${index}`, indent + (tid < 0 ? name : `${name} ${tid}`), samples[index]);
      }
    }
    byId('thread').replaceChildren(...options);
  }
}
