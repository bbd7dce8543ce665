// Panels describe their elements, and patch makes the page match. Elements that
// stay are kept, and with them focus, scrolling and selected text. A string only
// ever becomes a text node or an attribute's value.

const svgTags = new Set(['svg', 'path']);

// h describes an element. Properties are attributes, except for `key`, which tells
// it from its siblings, `on` with listeners, and those like `--fill`, which are for CSS.
export function h(tag, properties, ...children) {
  const shown = children.flat(2).filter((child) => child || child === 0);
  return { tag, properties: properties ?? {}, children: shown.map((child) => (child.tag ? child : { text: String(child) })) };
}

const described = new WeakMap();

// patch makes the children of parent match the descriptions.
export function patch(parent, ...children) {
  patchChildren(parent, h('', null, ...children).children);
}

function patchChildren(parent, children) {
  const spare = new Map();
  for (const node of parent.childNodes) {
    const identity = identityOf(described.get(node));
    if (!spare.get(identity)?.push(node)) spare.set(identity, [node]);
  }
  const nodes = children.map((child) => update(spare.get(identityOf(child))?.shift() ?? create(child), child));
  // Removing comes first, so that the nodes that stay need not move.
  for (const unused of spare.values()) unused.forEach((node) => node.remove());
  let next = parent.firstChild;
  for (const node of nodes) {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
}

const identityOf = ({ tag, properties }) => (tag ? `${tag} ${properties.key ?? properties['data-item'] ?? ''}` : '');

function create({ tag, properties }) {
  if (!tag) return document.createTextNode('');
  const element = svgTags.has(tag) ? document.createElementNS('http://www.w3.org/2000/svg', tag) : document.createElement(tag);
  for (const type of Object.keys(properties.on ?? {})) {
    element.addEventListener(type, (event) => described.get(element).properties.on?.[type]?.(event));
  }
  return element;
}

function update(node, description) {
  const before = described.get(node);
  described.set(node, description);
  if (before === description) return node;
  if (!description.tag) {
    if (node.data !== description.text) node.data = description.text;
    return node;
  }
  const old = before?.properties ?? {};
  for (const name of Object.keys({ ...old, ...description.properties })) {
    const value = description.properties[name];
    if (value !== old[name] && name !== 'key' && name !== 'on') set(node, name, value);
  }
  patchChildren(node, description.children);
  return node;
}

function set(element, name, value) {
  const absent = value === undefined || value === null || value === false;
  if (name.startsWith('--')) element.style.setProperty(name, absent ? '' : value);
  else if (absent) element.removeAttribute(name);
  else element.setAttribute(name, value);
}

// memo returns a function that calls compute only when an argument has changed.
// patch skips a description that it has seen, so what is unchanged costs nothing.
export function memo(compute) {
  let last, result;
  return (...args) => {
    if (!last || args.some((arg, i) => arg !== last[i])) [result, last] = [compute(...args), args];
    return result;
  };
}
