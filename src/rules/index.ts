import { fleetRule } from './fleet/index.js';
import { namespaceRule } from './namespace/index.js';
import type { Rule } from './rule.js';

export const RULES: Rule[] = [namespaceRule, fleetRule];
