// Prints the folder of a Node of the given major version, and gets one if PATH has none.
import path from 'node:path';
import { nodeEntry } from '../test/sandbox/programs/catalogue.js';
import { provide } from '../test/sandbox/programs/programs.js';

console.log(path.dirname((await provide(nodeEntry(process.argv[2]), { say: console.error })).node));
