// Databases in the PostgreSQL server that run.sh has started.
import { execFileSync } from 'node:child_process';
import path from 'node:path';

const SERVER = String(process.env.SIGNOFF_TEST_POSTGRES);

/** @param {string} statement */
function run(statement) {
  execFileSync(path.join(String(process.env.SIGNOFF_TEST_POSTGRES_BIN), 'psql'), [SERVER, '--quiet', '--command', statement], { stdio: 'pipe' });
}

/** Gives the URL of a database that is empty. It takes the place of the one before. */
function freshDatabase() {
  run('DROP DATABASE IF EXISTS bench WITH (FORCE)');
  run('CREATE DATABASE bench');
  return new URL('/bench', SERVER).href;
}

export { freshDatabase };
