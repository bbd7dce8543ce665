// The totals across the top, and whether the page is up to date.

import { h } from './dom.js';
import { isQueued, operatorsOf } from './model.js';
import { meter } from './parts.js';
import { count, dotted, figure, sum } from './words.js';

export function totals({ access, hosts, gangs, runtimes }) {
  // A figure that rests on what could not be read would be a false zero.
  const has = (kind) => ['live', 'stale'].includes(access[kind]?.state);
  const total = (title, known, value, note, extra) => h('div', null,
    h('dt', null, title), h('dd', null, known ? [h('b', null, figure(value)), h('small', null, note), extra] : h('b', { 'aria-label': 'unknown' }, '–')));
  const some = (items, state) => {
    const n = items.filter((item) => item.state === state).length;
    return n > 0 && `${figure(n)} ${state}`;
  };

  const [used, gpus] = [sum(hosts, (host) => host.used), sum(hosts, (host) => host.gpus)];
  const placed = gangs.filter((gang) => gang.state !== 'waiting');
  const queued = gangs.filter(isQueued);
  const operators = operatorsOf(runtimes);
  return [
    total('GPUs in use', has('Nodes') && has('Pods'), used, `of ${figure(gpus)}`, meter(used, gpus)),
    total('Hosts', has('Nodes'), hosts.length, dotted(some(hosts, 'down'), some(hosts, 'cordoned')) || (hosts.length > 0 && 'all ready')),
    total('Gangs placed', has('Pods') || has('PodGangs'), placed.length, has('Pods') && placed.length > 0 && count(sum(placed, (gang) => gang.bound), 'pod')),
    total('Gangs waiting', has('Pods') || has('PodGangs'), queued.length, has('Pods') && queued.length > 0 && `for ${count(sum(queued, (gang) => gang.wanted), 'GPU')}`),
    total('Operators', operators.length > 0, operators.length, dotted(some(operators, 'degraded'), some(operators, 'pending')) || 'all healthy'),
  ];
}

// freshness returns a word for the header, and a warning if what shows may be out of date.
export function freshness({ connection, heard, access }) {
  const stale = Object.entries(access).filter(([, { state }]) => state === 'stale' || state === 'failed');
  if (connection === 'refused') {
    return { word: 'Locked', warning: ['This tab lacks the secret.', ' Open the whole address that kubectl coppice ui or the sandbox printed.'] };
  }
  if (connection === 'lost') {
    const since = heard ? ` This is the cluster as it was at ${heard.toLocaleTimeString()}.` : '';
    return { word: 'Stale', warning: ['The Control Center’s server does not answer.', `${since} Reconnecting…`] };
  }
  if (stale.length > 0) {
    const kinds = stale.length > 2 ? 'The cluster' : stale.map(([kind]) => kind).join(' and ');
    return { word: 'Stale', warning: [`${kinds} cannot be read just now.`, ` What shows may be out of date. Trying again after: ${stale[0][1].message}`] };
  }
  return { word: connection === 'live' ? 'Live' : 'Connecting' };
}
