'use strict';
// Numbers as text, and text as elements. Names reach the page only as textContent.

const byId = (id) => document.getElementById(id);
const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

function element(tag, className = '', text = '') {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.textContent = text;
  return made;
}

const formatCount = (count) => Math.round(count).toLocaleString('en-US');
const counted = (count, noun) => `${formatCount(count)} ${noun}${count === 1 ? '' : 's'}`;
const formatShare = (part, whole) => `${(whole ? 100 * part / whole : 0).toFixed(2)}%`;
const baseName = (path) => path.slice(path.lastIndexOf('/') + 1);

/** With enough digits to tell apart two times that are `step` nanoseconds apart. */
function formatTime(nanoseconds, step = nanoseconds / 100) {
  const [size, unit] = [[1e9, 's'], [1e6, 'ms']].find(([each]) => nanoseconds >= each) ?? [1e3, 'µs'];
  const digits = clamp(Math.ceil(Math.log10(size / step)), 0, 6);
  return nanoseconds === 0 ? '0' : `${(nanoseconds / size).toFixed(digits)} ${unit}`;
}

/** The states of a thread. In a page of wall time they are the lanes, and the stacks' last frames. */
const STATES = ['running', 'runnable', 'blocked', 'unseen'];
const nameOfState = (state) => (state === 'unseen' ? 'unknown' : state);

/** In a page of wall time, each sample is a nanosecond. */
const formatSamples = (count, isTime) => (isTime ? formatTime(count) : counted(count, 'sample'));

/** `rate` is in events a nanosecond. A clock's events are nanoseconds, so 1 is one busy CPU. */
function formatRate(rate, isClock) {
  if (isClock && rate > 1.005) return `${Number(rate.toPrecision(3))} CPUs busy`;
  if (isClock) return `${Number((100 * Math.min(rate, 1)).toPrecision(3))}% busy`;
  const options = {notation: 'compact', maximumSignificantDigits: 3};
  return `${(rate * 1e9).toLocaleString('en-US', options)} events/s`;
}

/** Splits a function's name at each "::" that is outside all brackets. */
function splitScopes(name) {
  const scopes = [];
  let [start, depth] = [0, 0];
  // The signs of an operator are no brackets, and the type in "operator a::B" has no scopes of ours.
  const tokens = /\boperator(?:[-<=>]+| )|->|::|[<>()[\]{}]/g;
  for (const {0: token, index} of name.matchAll(tokens)) {
    if (token === 'operator ' && depth === 0) break;
    if ('<([{'.includes(token)) ++depth;
    if ('>)]}'.includes(token) && depth > 0) --depth;
    if (token === '::' && depth === 0) {
      scopes.push(name.slice(start, index));
      start = index + token.length;
    }
  }
  return [...scopes, name.slice(start)];
}

function showTip(pointer, lines) {
  const tip = byId('tip');
  tip.replaceChildren(...lines.filter(Boolean).map((line) => (
    element('div', '', line.length > 600 ? `${line.slice(0, 300)} … ${line.slice(-300)}` : line))));
  Object.assign(tip.style, {left: 0, top: 0});
  tip.hidden = false;
  const room = document.documentElement;
  const fits = pointer.clientY + 18 + tip.offsetHeight < room.clientHeight;
  tip.style.left = `${clamp(pointer.clientX + 12, 0, room.clientWidth - tip.offsetWidth - 8)}px`;
  tip.style.top = `${pointer.clientY + (fits ? 18 : -tip.offsetHeight - 8)}px`;
}

function hideTip() {
  byId('tip').hidden = true;
}

function focusSearchOnSlash() {
  document.onkeydown = (key) => {
    if (key.key !== '/' || key.target === byId('search')) return;
    key.preventDefault();
    byId('search').focus();
    byId('search').select();
  };
}
