// An element with data-rove is one stop for Tab, however many items it has. Arrow
// keys move among its items, which have data-item, as they lie on the screen.

const itemsIn = (group) => [...group.querySelectorAll('[data-item]')];
const directions = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

export function startRoving() {
  document.addEventListener('focusin', ({ target }) => {
    const group = target.matches('[data-item]') && target.closest('[data-rove]');
    if (!group) return;
    group.querySelector('[data-item][tabindex="0"]')?.setAttribute('tabindex', -1);
    target.tabIndex = 0;
  });
  document.addEventListener('keydown', (event) => {
    const group = event.target.matches('[data-item]') && event.target.closest('[data-rove]');
    if (!group || event.altKey || event.ctrlKey || event.metaKey) return;
    const next = destination(event.key, event.target, group);
    if (!next) return;
    event.preventDefault();
    next.focus();
  });
}

function destination(key, item, group) {
  if (key in directions) return nearest(item, itemsIn(group), directions[key]);
  if (key === 'Home' || key === 'End') return itemsIn(group).at(key === 'Home' ? 0 : -1);
  if (key !== 'PageUp' && key !== 'PageDown') return null;
  const firsts = itemsIn(group).filter((other) => other.parentNode !== group && !other.previousSibling);
  const here = firsts.findIndex((first) => first.parentNode === item.parentNode);
  return firsts[here + (key === 'PageDown' ? 1 : -1)];
}

// nearest prefers an item that is in line to one that is closer but off to a side.
function nearest(item, items, [dx, dy]) {
  const from = item.getBoundingClientRect();
  let best = { item, cost: Infinity };
  for (const other of items) {
    const to = other.getBoundingClientRect();
    const [first, second] = dx + dy > 0 ? [from, to] : [to, from];
    const ahead = dx ? second.left - first.right : second.top - first.bottom;
    const cost = ahead + 4 * Math.abs(dx ? to.top - from.top : to.left - from.left);
    if (other !== item && ahead > -2 && cost < best.cost) best = { item: other, cost };
  }
  return best.item;
}

// bookmark returns a function that focuses an element again: itself, or else the
// same item drawn anew, or else what is left of its panel.
export function bookmark(element) {
  const panel = element.closest('section, aside');
  const selector = element.dataset.item && `[data-item="${CSS.escape(element.dataset.item)}"]`;
  const group = element.closest('[data-rove]');
  return (options) => {
    const candidates = [element, selector && panel?.querySelector(selector), group?.querySelector('[data-item]'), panel];
    candidates.find((candidate) => candidate?.isConnected)?.focus(options);
  };
}

// keepingFocus runs a function that may move or remove the focused element.
export function keepingFocus(change) {
  const focused = document.activeElement;
  const restore = bookmark(focused);
  change();
  if (document.activeElement !== focused) restore({ preventScroll: true });
  for (const group of document.querySelectorAll('[data-rove]')) {
    if (!group.querySelector('[data-item][tabindex="0"]')) group.querySelector('[data-item]')?.setAttribute('tabindex', 0);
  }
}
