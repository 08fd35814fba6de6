import { fleetRule } from './fleet/index.js';
import { matchRule } from './match/index.js';
import { namespaceRule } from './namespace/index.js';
import type { Rule } from './rule.js';
import { uninstallRule } from './uninstall/index.js';

export const RULES: Rule[] = [namespaceRule, fleetRule, matchRule, uninstallRule];
