// The map of domains and hosts, and the list of the gangs on it.

import { h, memo } from './dom.js';
import { byID, byName, nameOfDomain, placesIn, textsOfGang } from './model.js';
import { colourOf, empty, heading, isLive, isLoading, item, loading, notice, pager, roving, tag } from './parts.js';
import { count, dotted, figure, letters } from './words.js';

const shows = {
  'All hosts': () => true,
  'With free GPUs': (host) => !host.state && host.used < host.gpus,
  'In use': (host) => host.shares,
  'Down or cordoned': (host) => host.state,
};

const sizes = ['Large', 'Medium', 'Small', 'Tiny'];
const sizeFor = (hosts) => sizes[[128, 512, 2048, Infinity].findIndex((most) => hosts.length <= most)];

const legendPages = pager(24);

export function mapPanel(state, change) {
  const { access, hosts, layouts, layout } = state;
  if (isLoading(access, 'Nodes', 'Pods', 'ClusterTopologies', 'ClusterTopologyBindings')) return [heading('map', 'Cluster'), loading()];
  const size = state.size ?? sizeFor(hosts);
  const choice = (label, field, options, value) => h('select',
    { key: field, id: field, 'aria-label': label, on: { change: ({ target }) => change({ [field]: target.value }) } },
    options.map((option) => h('option', { key: option, selected: option === value }, option)));

  return [
    heading('map', 'Cluster', 0,
      h('span', { class: 'crumbs' }, trunkOf(layout).path.map(nameOfDomain).join(' / ')),
      layouts.length > 1 && choice('Topology', 'topology', layouts.map(({ name }) => name), layout.name),
      hosts.length > 0 && [choice('Hosts to show', 'show', Object.keys(shows), state.show), choice('Size of hosts', 'size', sizes, size)]),
    notices(state),
    hosts.length > 0 && floor(layout, hosts, state.gangs, size, state.show, state.matches, state.selected),
    hosts.length === 0 && isLive(access, 'Nodes') && empty('This cluster has no nodes', 'Hosts appear here, rack by rack, as they join. A sandbox makes some with ', h('code', null, '--nodes 32'), '.'),
    hosts.length > 0 && h('p', { key: 'readout', class: 'readout', 'aria-hidden': 'true' }, readout(state)),
    legend(state),
  ];
}

function notices({ access, hosts, layout, namespace }) {
  const unread = ['ClusterTopologies', 'ClusterTopologyBindings'].map((kind) => notice(access, kind, 'so the levels are guessed from node labels.')).find(Boolean);
  const unconfigured = h('p', { key: 'guess', class: 'notice' }, h('strong', null, 'No topology is configured'), ', so the levels are guessed from node labels.');
  const devices = ['ResourceSlices', 'ResourceClaims'].find((kind) => access[kind]?.state === 'forbidden');
  if (hosts.length === 0) return notice(access, 'Nodes', 'so there is no map.');
  return [
    notice(access, 'Pods', 'so hosts look free even if they are not.'),
    devices && notice(access, devices, 'so DRA GPUs are not counted.'),
    namespace && h('p', { key: 'namespace', class: 'notice' }, h('strong', null, `Only the pods of ${namespace} are counted`), ', so hosts may be fuller than they look.'),
    !layout.name && (unread ?? unconfigured),
  ];
}

// trunkOf skips the levels that all hosts share, which would each only add a frame.
function trunkOf(layout) {
  const path = [];
  let top = layout.root;
  while (top.domains?.length === 1 && top.domains[0].domains) path.push((top = top.domains[0]));
  return { path, top };
}

const floor = memo((layout, hosts, gangs, size, show, matches, selected) => {
  const [named, identified, places] = [byName(hosts), byID(gangs), placesIn(layout)];
  const wanted = (host) => shows[show ?? 'All hosts'](host) && matches(() => [
    host.name, host.state, ...places.get(host.name).map(nameOfDomain), ...(host.shares ?? []).flatMap((share) => textsOfGang(identified.get(share.gang))),
  ]);
  const selectedGang = identified.get(selected?.match(/^gang:(.*)/s)?.[1]);
  const lit = (host) => !selectedGang?.mark || host.shares?.some((share) => share.gang === selectedGang.id);

  // A domain with no host that is wanted is left out. In the others, such hosts only fade.
  const draw = (domain) => {
    const total = { gpus: 0, used: 0, wanted: false };
    const children = domain.domains?.map(draw) ?? (domain.hosts ?? []).map((name) => {
      const host = named.get(name);
      const part = { gpus: host.gpus, used: host.used, wanted: Boolean(wanted(host)) };
      return { ...part, element: tile(host, identified, size, { faded: !part.wanted || !lit(host), selected: selected === `host:${name}` }) };
    });
    for (const child of children) {
      total.gpus += child.gpus;
      total.used += child.used;
      total.wanted ||= child.wanted;
    }
    const contents = h('div', { class: domain.domains ? 'domains' : 'hosts' }, children.map((child) => child.element));
    return { ...total, contents, element: total.wanted && frame(domain, total, contents) };
  };
  const drawn = draw(trunkOf(layout).top);
  if (!drawn.wanted) return empty('No hosts match', 'Clear the filter with Esc, or show all hosts.');
  return roving('Hosts', { key: 'floor', class: `floor ${size.toLowerCase()}` }, drawn.contents);
});

function frame(domain, { gpus, used }, contents) {
  const label = domain.name ? `${domain.level} ${domain.name}` : nameOfDomain(domain);
  // Hosts lie in a patch twice as wide as high or, when large, in cabinets side by side.
  const shape = domain.hosts && { '--across': Math.max(4, Math.ceil(Math.sqrt(2 * domain.hosts.length))), '--cabinets': Math.ceil(domain.hosts.length / 18) };
  return h('div', { key: domain.name, class: domain.hosts ? 'domain leaf' : 'domain', role: 'group', 'aria-label': label, ...shape },
    h('div', { class: 'caption', 'aria-hidden': 'true' }, h('b', { title: label }, nameOfDomain(domain)), gpus > 0 && h('span', null, `${figure(used)}/${figure(gpus)}`)),
    contents);
}

function tile(host, gangs, size, { faded, selected }) {
  const holders = (host.shares ?? []).map((share) => gangs.get(share.gang));
  const properties = {
    class: ['host', host.state, holders.length > 0 && 'used', faded && 'faded'].filter(Boolean).join(' '),
    'aria-label': describe(host, gangs),
    'aria-current': selected && 'true',
    '--colour': holders.length > 0 && colourOf(holders[0]),
    '--fill': fillOf(host, gangs),
  };
  if (size === 'Small' || size === 'Tiny') return item('host', host.name, properties);
  if (size === 'Medium') return item('host', host.name, properties, letters(holders[0]?.mark), holders.length > 1 && '+');
  return item('host', host.name, properties,
    h('span', { class: 'name' }, host.name),
    host.state && h('span', { class: 'state' }, host.state),
    holders.slice(0, host.state ? 1 : 2).map(tag),
    holders.length > 2 && h('span', { class: 'state' }, '+'),
    host.gpus > 0 && !host.state && pips(host.gpus));
}

export const pips = (gpus, fill) => h('span', { class: 'pips', 'aria-hidden': 'true', '--pips': gpus <= 16 ? gpus : 1, '--fill': fill });

// fillOf is a gradient with a band for each gang's GPUs.
export function fillOf(host, gangs) {
  if (!host.used || !host.gpus) return null;
  let filled = 0;
  const bands = host.shares.map((share) => `${colourOf(gangs.get(share.gang))} 0 ${(filled += (100 * share.gpus) / host.gpus)}%`);
  return `linear-gradient(to right, ${bands.join()}, transparent 0)`;
}

function describe(host, gangs) {
  const holders = (host.shares ?? []).map((share) => gangs.get(share.gang)?.name ?? 'pods in no gang');
  return dotted(host.name, host.state, host.gpus ? `${host.used} of ${count(host.gpus, 'GPU')} in use` : 'no GPUs', holders.join(', '));
}

function readout({ pointed, hosts, gangs, layout }) {
  const host = byName(hosts).get(pointed);
  if (host) return dotted(placesIn(layout).get(host.name).map(nameOfDomain).join(' / '), describe(host, byID(gangs)));
  const sample = (kind, text) => h('span', null, h('i', { class: `host ${kind}` }), text);
  return [sample('', 'free'), sample('used', 'GPUs in use, by gang'), sample('cordoned', 'cordoned'), sample('down', 'down')];
}

function legend({ gangs, matches, selected }) {
  const placed = gangs.filter((gang) => gang.mark && matches(() => textsOfGang(gang))).sort((a, b) => a.mark - b.mark);
  const chip = (gang) => item('gang', gang.id,
    { class: 'chip', title: `${gang.kind} ${gang.namespace}/${gang.name}`, 'aria-current': selected === `gang:${gang.id}` && 'true' },
    tag(gang), h('span', { class: 'name' }, gang.name), h('small', null, gang.state === 'running' ? count(gang.gpus, 'GPU') : `${gang.ready}/${gang.bound + gang.waiting} ready`));
  return placed.length > 0 && h('div', { key: 'legend', class: 'legend' },
    roving('Gangs on the map', null, legendPages.some(placed).map(chip)), legendPages.more(placed));
}
