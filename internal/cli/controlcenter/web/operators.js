// Each runtime's operators.

import { h } from './dom.js';
import { operatorsOf } from './model.js';
import { badge, empty, heading, loading, meter, noMatch, table } from './parts.js';
import { dotted, figure, roughly } from './words.js';

export function operatorsPanel({ runtimes, matches }) {
  if (!runtimes) return [heading('operators', 'Operators'), loading()];
  return [
    heading('operators', 'Operators', operatorsOf(runtimes).length),
    runtimes.length === 0 && empty('No controller runs here', 'Its operators would show here, with their health, queues and workers.'),
    runtimes.map((runtime) => article(runtime, matches)),
  ];
}

function article({ source, problem, name, version, leader, operators = [] }, matches) {
  if (problem) return h('p', { key: source, class: 'notice' }, h('strong', null, `No word from ${source}`), `: ${problem}`);
  const shown = operators.filter((operator) => matches(() => [operator.name, operator.katalog, operator.state]));
  return h('article', { key: source, class: 'runtime' },
    shown.length > 0 && table(`Operators of ${source}`, ['Operator', 'Health', 'Queue', 'Workers', 'Runs'], shown.map(rows)),
    shown.length === 0 && (operators.length > 0 ? noMatch('operators') : empty('It runs no operators')),
    h('small', null, dotted(!version?.toLowerCase().startsWith(name) && name, version, source, !leader && 'not the leader')));
}

function rows({ name, katalog, state, reason, queued, queueLimit, workers, busy, scaled, reconciles, errors }) {
  const key = `${katalog}/${name}`;
  return [
    h('tr', { key },
      h('th', { scope: 'row', title: katalog && `From the Katalog ${katalog}` }, name),
      h('td', null, badge(state)),
      h('td', null, figure(queued), queueLimit && h('small', null, ` of ${figure(queueLimit)}`)),
      h('td', { title: `${busy} of ${workers} busy` }, meter(busy, workers), `${busy}/${workers}`, scaled && h('small', null, ' scaled')),
      h('td', null, roughly(reconciles), errors >= 0.5 && h('small', null, ` ${Math.round(errors)}% failed`))),
    reason && h('tr', { key: `${key} reason`, class: 'remark' }, h('td', { colspan: 5 }, reason)),
  ];
}
