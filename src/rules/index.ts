import { drainRule } from './drain/index.js';
import { fleetRule } from './fleet/index.js';
import { matchRule } from './match/index.js';
import { namespaceRule } from './namespace/index.js';
import { podRule } from './pod/index.js';
import type { Rule } from './rule.js';
import { uninstallRule } from './uninstall/index.js';

export const RULES: Rule[] = [namespaceRule, fleetRule, matchRule, uninstallRule, drainRule, podRule];
