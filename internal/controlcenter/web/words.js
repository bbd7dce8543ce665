// Figures and reasons, as people read them.

const numbers = new Intl.NumberFormat('en');
const compact = new Intl.NumberFormat('en', { notation: 'compact' });

export const figure = (n) => numbers.format(n);
export const roughly = (n) => compact.format(n);
export const count = (n, noun) => `${figure(n)} ${noun}${n === 1 ? '' : 's'}`;
export const dotted = (...parts) => parts.filter(Boolean).join(' · ');
export const sum = (items, amount) => items.reduce((total, item) => total + amount(item), 0);

export function age(time) {
  const seconds = Math.max(0, (Date.now() - new Date(time)) / 1000);
  const [size, unit] = [[86400, 'd'], [3600, 'h'], [60, 'm']].find(([size]) => seconds >= 2 * size) ?? [1, 's'];
  return `${Math.floor(seconds / size)}${unit}`;
}

// letters spells a gang's mark as a spreadsheet names its columns: A to Z, then AA.
export function letters(mark) {
  return mark > 0 ? letters(Math.floor((mark - 1) / 26)) + String.fromCharCode(65 + ((mark - 1) % 26)) : '';
}

// advice follows docs/reasons.md.
export const advice = new Map(Object.entries({
  WaitingForPods: "Look at the pods' owner: its parallelism or replicas, a quota, an admission error.",
  WaitingForBaseGang: "Look at the base gang's reason.",
  InvalidGang: 'Change what the message names.',
  NeverFits: 'Ask for less or for a broader level, or add nodes.',
  InsufficientCapacity: 'Wait, add nodes, or raise its priority.',
  Fragmented: 'Wait, as it will claim a domain if it is overtaken; or prefer the level instead of requiring it.',
  DomainFull: "Free room in its domain, or delete the group's pods so that it can move.",
  DomainSplit: "Restore the nodes' labels. If it is the constraint that changed, delete the pods.",
  FilterConflict: "Check the pods' affinity, spreading, host ports and volumes against each other.",
  Reserved: 'Wait, or raise its priority.',
  Preempting: 'Wait for the grace periods of the pods that are leaving.',
  SearchUndecided: 'Wait, free some room, or use fewer pod sizes and rules between pods.',
  PlanAborted: 'It will be planned again. If this lasts, deal with the cause in the message.',
  BindFailed: 'If this lasts, check admission policies and webhooks on pods/binding.',
}));
