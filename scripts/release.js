// Makes a release's files in the given folder, and prints the names to publish under, as step outputs.
import { cpSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { load } from 'js-yaml';
import { CATALOGUE } from '../test/sandbox/programs/catalogue.js';
import { must, ROOT, scratchFolder } from '../test/sandbox/processes.js';
import { provide } from '../test/sandbox/programs/programs.js';

const read = (file) => readFileSync(path.join(ROOT, file), 'utf8');
const manifest = JSON.parse(read('package.json'));

function namesFor(tag, repository) {
  const [, owner] = /^([\w-]+)\/[\w.-]+$/.exec(repository) ?? [];
  if (!owner) throw new Error(`"${repository}" is not a repository such as owner/name`);
  const chart = load(read('manifests/chart/Chart.yaml'));
  for (const [place, version] of [
    ['the version in package.json', manifest.version],
    ['the version in Chart.yaml', chart.version],
    ['the appVersion in Chart.yaml', chart.appVersion],
  ]) {
    if (tag !== `v${version}`) throw new Error(`the tag is ${tag}, but ${place} needs v${version}`);
  }
  // A registry takes only lower-case names.
  const registry = `ghcr.io/${owner.toLowerCase()}`;
  return {
    version: manifest.version,
    prerelease: manifest.version.includes('-'),
    image: `${registry}/${manifest.name}`,
    charts: `oci://${registry}/charts`,
  };
}

/** A copy of the built package, whose manifests name the image. */
function stage(image) {
  const copy = scratchFolder();
  for (const name of ['README.md', 'LICENSE', 'dist', 'manifests'])
    cpSync(path.join(ROOT, name), path.join(copy, name), { recursive: true });
  const files = {
    // The scripts need the checkout, and packing would run one.
    'package.json': JSON.stringify({ ...manifest, scripts: undefined }, null, 2),
    // No digest: `helm upgrade --reuse-values` would carry it over, and keep the old image.
    'manifests/chart/values.yaml': read('manifests/chart/values.yaml').replace(
      `repository: ${manifest.name}\n`,
      `repository: ${image}\n`,
    ),
    'manifests/install.yaml': read('manifests/install.yaml').replace(
      `image: "${manifest.name}:`,
      `image: "${image}:`,
    ),
  };
  for (const [name, text] of Object.entries(files)) writeFileSync(path.join(copy, name), text);
  return copy;
}

async function release([tag, repository, folder]) {
  if (!folder) throw new Error('usage: node scripts/release.js <tag> <owner/name> <folder>');
  const names = namesFor(tag, repository);
  const cwd = stage(names.image);
  const out = path.resolve(folder);
  mkdirSync(path.join(out, 'chart'), { recursive: true });
  const { helm } = await provide(CATALOGUE.helm4);
  // In a folder of its own, since it has the same name as the npm tarball.
  await must(helm, ['package', 'manifests/chart', `--destination=${out}/chart`], { cwd });
  await must('npm', ['pack', `--pack-destination=${out}`], { cwd });
  cpSync(path.join(cwd, 'manifests/install.yaml'), path.join(out, 'install.yaml'));
  for (const [name, value] of Object.entries(names)) console.log(`${name}=${value}`);
}

await release(process.argv.slice(2)).catch((error) => {
  console.error(error.message);
  process.exitCode = 1;
});
