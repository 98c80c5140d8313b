'use strict';
// The recording's figures, as page.cpp writes them, and sums over a choice of them.

/**
 * Calls `visit(thread, place, slice, samples, weight)` for each cell of a table. In `stacks` a
 * place is where a stack ends (see CallTree), and in `rates` it is a CPU + 1.
 */
function forEachCell(event, {cells}, visit) {
  for (let at = 0; at < cells.length;) {
    const thread = cells[at++];
    const place = cells[at++];
    for (let left = cells[at++], slice = 0; left > 0; --left) {
      slice += cells[at++];
      const samples = cells[at++];
      visit(thread, place, slice, samples, event.period ? samples * event.period : cells[at++]);
    }
  }
}

/**
 * All calls of all events. Node 0 is the root, and a parent comes before its children.
 *
 * A stack ends at a node, unless it was cut short to keep the page small. Then it ends at `size`
 * plus an index in `cutNodes` and `cutHidden`, which give its last node and the functions that
 * [rare calls] hides. Those are the frames on the way from a node of a second tree, `hidden`, to
 * that tree's root.
 */
class CallTree {
  constructor(data) {
    this.frames = data.frames.map(([name, file, kind, inlined, brief = name]) => (
      {name, brief, file: data.files[file], kind, inlined}));
    this.parents = data.parents;
    this.frameIds = data.node_frames;
    this.size = this.parents.length;
    this.isWallTime = data.is_wall_time;
    this.children = childrenByName(this);

    this.cutNodes = data.cut_nodes;
    this.cutHidden = data.cut_hidden;
    this.hidden = {
      parents: data.hidden_steps.map((step, node) => node - step),
      frameIds: data.hidden_frames,
    };
    // Even the hidden functions have a limit. Those beyond it have only a lower bound for a total.
    this.complete = data.left_out_frames === null;
    for (const id of data.left_out_frames ?? []) this.frames[id].leftOut = true;
  }

  frame(node) {
    return this.frames[this.frameIds[node]];
  }

  /** Sums for each node, over the samples whose thread is in `threads` and time is in `range`. */
  weigh(event, threads, range) {
    const [self, samples] = [new Float64Array(this.size), new Float64Array(this.size)];
    const cut = new Float64Array(this.cutNodes.length);
    const [from, to] = (range ?? [0, Infinity]).map((time) => time / event.stacks.slice_ns);
    forEachCell(event, event.stacks, (thread, end, slice, count, weight) => {
      if (!threads[thread] || slice < from || slice >= to) return;
      const node = end < this.size ? end : this.cutNodes[end - this.size];
      if (end >= this.size) cut[end - this.size] += weight;
      self[node] += weight;
      samples[node] += count;
    });
    const total = self.slice();
    for (let node = this.size - 1; node > 0; --node) {
      total[this.parents[node]] += total[node];
      samples[this.parents[node]] += samples[node];
    }
    return {self, total, samples, cut, states: this.isWallTime ? this.weighStates(self) : null};
  }

  /** For each of STATES, the total of each node. */
  weighStates(self) {
    return STATES.map((state) => {
      const total = self.map((weight, node) => (this.frame(node).kind === state ? weight : 0));
      for (let node = this.size - 1; node > 0; --node) total[this.parents[node]] += total[node];
      return total;
    });
  }

  /** For each frame, whether its name or its file's name contains `text`. */
  framesContaining(text) {
    const wanted = text.toLowerCase();
    const has = (name) => name.toLowerCase().includes(wanted);
    // Template arguments that no box shows would make "alloc" match half of a C++ program.
    return this.frames.map(({name, brief, file, kind}, id) => id > 0 && kind !== 'rare' &&
      (has(brief) || has(baseName(file)) || (wanted.includes('<') && has(name))));
  }

  /**
   * Finds the frames for which `frames` is true. In the result:
   * - `matches` has the nodes that show one, and the [rare calls] that hide one, heaviest first;
   * - `under[node]` is the weight of the stacks that have one at or below the node.
   */
  search(frames, {total, cut}) {
    const {parents, frameIds} = this.hidden;
    const hides = new Uint8Array(parents.length);
    for (let node = 1; node < parents.length; ++node) {
      hides[node] = hides[parents[node]] || frames[frameIds[node]];
    }
    const under = new Float64Array(this.size);
    const matches = new Set();
    cut.forEach((weight, index) => {
      if (weight === 0 || !hides[this.cutHidden[index]]) return;
      under[this.cutNodes[index]] += weight;
      matches.add(this.parents[this.cutNodes[index]]);
    });
    for (let node = this.size - 1; node > 0; --node) {
      if (frames[this.frameIds[node]] && total[node] > 0) {
        under[node] = total[node];
        matches.add(node);
      }
      under[this.parents[node]] += under[node];
    }
    return {under, matches: new Set([...matches].sort((a, b) => under[b] - under[a] || a - b))};
  }

  /** Each function's weights. A sample counts once towards a function that calls itself. */
  functions({self, total, cut}) {
    const rows = this.frames.map((frame, id) => ({frame, id, self: 0, total: 0, open: 0}));
    // A negative entry closes its node. Stacks may be deeper than JavaScript's own.
    for (const pending = [...this.children[0]]; pending.length > 0;) {
      const node = pending.pop();
      const row = rows[this.frameIds[Math.abs(node)]];
      if (node < 0) {
        --row.open;
      } else if (total[node] > 0) {
        if (row.open++ === 0) row.total += total[node];
        // As in the table on the terminal, inlined code counts as its host's own.
        let host = node;
        while (this.frame(host).inlined) host = this.parents[host];
        rows[this.frameIds[host]].self += self[node];
        pending.push(-node);
        for (const child of this.children[node]) pending.push(child);
      }
    }
    // A stack's hidden functions are distinct, and none of them is among its visible ones.
    const {parents, frameIds} = this.hidden;
    const hiddenTotal = new Float64Array(parents.length);
    cut.forEach((weight, index) => { hiddenTotal[this.cutHidden[index]] += weight; });
    for (let node = parents.length - 1; node > 0; --node) {
      rows[frameIds[node]].total += hiddenTotal[node];
      hiddenTotal[parents[node]] += hiddenTotal[node];
    }
    return rows.filter((row) => row.total > 0 && !['task', 'rare'].includes(row.frame.kind));
  }
}
