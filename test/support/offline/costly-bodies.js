// Bodies that stay just within the limits, each in a way that costs the most to take in.
import { deletion, write } from '../reviews.js';

const MARK = '__mark__';
const filled = (review, json) => JSON.stringify(review).replace(`"${MARK}"`, () => json);
const inMetadata = (key, json) =>
  filled(write('n', 'f', 1, 2, { object: { metadata: { name: 'f', [key]: MARK } } }), json);

const listOf = (count, json) => `[${Array(count).fill(json)}]`;
const entries = (count, json) => Array.from({ length: count }, (_, at) => `"_${at.toString(36)}":${json}`);
/** Each takes two bytes, and six once it is escaped. */
const controls = () => `"${'\u0085'.repeat(1_700_000)}"`;

/** For each: the HTTP status that it must get, and a function that makes it. */
export const COSTLY_BODIES = {
  '1.7 million faults in a list': [400, () => inMetadata('managedFields', listOf(1_700_000, '1'))],
  '344,000 labels': [200, () => inMetadata('labels', `{${entries(344_000, '1')}}`)],
  'a million field managers': [400, () => inMetadata('managedFields', listOf(1_049_000, '{}'))],
  'a million other objects': [200, () => inMetadata('other', listOf(1_049_000, '{}'))],
  '287,000 objects of different shapes': [
    200,
    () => inMetadata('other', `[${entries(287_000, '0').map((entry) => `{${entry}}`)}]`),
  ],
  'a million nested lists': [
    200,
    () => inMetadata('other', listOf(105, '['.repeat(9990) + ']'.repeat(9990))),
  ],
  'a user name of control characters': [
    200,
    () => filled(deletion('n', {}, { userInfo: { username: MARK } }), controls()),
  ],
  'an object name of control characters': [
    400,
    () => filled(deletion(MARK, {}, { name: '', namespace: '' }), controls()),
  ],
};
