// Lets long names wrap between their parts, and marks what a filter matched in them.

// A word goes to the next line whole if it fits there, and so do Map<K, V> and 4 kB.
const WORD = /([^\s<]+<(?:\S+, )+\S+|\S+(?: [kMGT]?B\b\S*)?)/;
// A longer one may wrap after these, as in System.|Collections.|Generic.|List<|T>.
const PART_END = /\.(?=[^\s\d.])|>>|::|[<+/=:(](?=[^\s\d<>:])/g;
// A part that is longer than a narrow column may also wrap between its humps.
const LONG_PART = /[\p{L}\p{N}_]{28,}/gu;
const HUMP_END = /\p{Ll}(?=\p{Lu})|_(?=\p{L})/gu;

function breaksIn(word) {
  const ends = (pattern, part, offset) => [...part.matchAll(pattern)].map((match) => offset + match.index + match[0].length);
  return new Set([...ends(PART_END, word, 0), ...[...word.matchAll(LONG_PART)].flatMap((part) => ends(HUMP_END, part[0], part.index))]);
}

// Returns a pattern that finds a word as it is typed, in any case.
function patternOf(word) {
  return new RegExp(word.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&"), "giu");
}

function dressWord(word, patterns) {
  const breaks = breaksIn(word);
  const matches = patterns.flatMap((pattern) => [...word.matchAll(pattern)]);
  if (breaks.size === 0 && matches.length === 0 && !/^-|\d [kMGT]?B/.test(word)) return word;
  const marked = new Uint8Array(word.length);
  for (const match of matches) marked.fill(1, match.index, match.index + match[0].length);

  const whole = element("span", "word");
  let parent = whole;
  for (let start = 0, end = 1; start < word.length; start = end++) {
    while (end < word.length && marked[end] === marked[start] && !breaks.has(end)) end++;
    if (!marked[start]) parent = whole;
    else if (parent === whole) parent = whole.appendChild(element("mark"));
    parent.append(word.slice(start, end));
    if (breaks.has(end)) parent.append(element("wbr"));
  }
  return whole;
}

// Writes an element's text again, with places to wrap, and with the patterns' matches marked.
function dress(name, patterns = []) {
  name.replaceChildren(...name.textContent.split(WORD).map((word) => dressWord(word, patterns)));
  name.normalize();
  return name;
}

function nameElement(tag, text, patterns = []) {
  return dress(element(tag, "name", text), patterns);
}
