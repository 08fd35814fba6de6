// Picks objects from a list as an API server would. One that is marked `gone` has been deleted.
import { pluralOf } from '../../sandbox/http.js';

function compile(selector = '', valueOf) {
  const tests = selector
    .split(/,(?![^(]*\))/)
    .filter(Boolean)
    .map((term) => {
      const [, not, key, operator, list] = /^(!?)([\w./-]+) ?(=|!=|in|notin)? ?\(?([^)]*)\)?$/.exec(term);
      if (!operator) return (object) => (valueOf(object, key) === undefined) === Boolean(not);
      return (object) => list.split(',').includes(valueOf(object, key)) === ['=', 'in'].includes(operator);
    });
  return (object) => tests.every((test) => test(object));
}

export function select(objects, { plural, namespace, names, labelSelector, fieldSelector }) {
  const byLabel = compile(labelSelector, ({ metadata }, key) => metadata.labels?.[key]);
  const byField = compile(
    fieldSelector,
    (object, key) => key.split('.').reduce((at, part) => at?.[part], object) ?? '',
  );
  return objects.filter(
    (object) =>
      !object.gone &&
      (!namespace || object.metadata.namespace === namespace) &&
      (!names || names.includes(object.metadata.name)) &&
      pluralOf(object.kind) === plural &&
      byLabel(object) &&
      byField(object),
  );
}
