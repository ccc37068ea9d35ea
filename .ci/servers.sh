# Source this from bash. `start_servers` runs a throwaway PostgreSQL and Redis on loopback and exports
# TEST_POSTGRES_URL and TEST_REDIS_URL. `stop_servers` ends them and removes their data.

postgres_folder() {
  local initdb
  initdb=$(command -v initdb || printf '%s\n' /usr/lib/postgresql/*/bin/initdb | sort -V | tail -n 1)
  [[ -x $initdb ]] && dirname "$initdb"
}

free_port() {
  node -e 'const server = net.createServer().listen(0, "127.0.0.1", () => {
    process.stdout.write(String(server.address().port));
    server.close();
  })'
}

# PostgreSQL refuses to run as root.
postgres_tool() {
  local command=("$(postgres_folder)/$1" "${@:2}" -D "$servers_folder/postgres")
  if ((EUID == 0)); then command=(runuser -u postgres -- "${command[@]}"); fi
  (cd "$servers_folder" && "${command[@]}") >>"$servers_folder/tools.log" 2>&1
}

start_postgres() {
  local port
  port=$(free_port) || return
  echo "$1" >"$servers_folder/password"
  if ((EUID == 0)); then chown -R postgres "$servers_folder" || return; fi
  postgres_tool initdb --no-sync --no-locale -E UTF8 -U goalpost -A scram-sha-256 --pwfile password || return
  postgres_tool pg_ctl start -w -l postgres.log -o "-h 127.0.0.1 -p $port -k ''" || return
  export TEST_POSTGRES_URL="postgres://goalpost:$1@127.0.0.1:$port/postgres"
}

start_redis() {
  local port
  port=$(free_port) || return
  redis-server --bind 127.0.0.1 --port "$port" --requirepass "$1" --dir "$servers_folder" --save '' \
    >"$servers_folder/redis.log" 2>&1 &
  redis_pid=$!
  for _ in {1..300}; do
    if grep -qs 'Ready to accept connections' "$servers_folder/redis.log"; then
      export TEST_REDIS_URL="redis://:$1@127.0.0.1:$port"
      return
    fi
    kill -0 "$redis_pid" 2>/dev/null || break
    sleep 0.1
  done
  return 1
}

start_servers() {
  local password
  password=$(node -p 'require("crypto").randomUUID()')
  # Not in TMPDIR, which the postgres user may be unable to enter.
  servers_folder=$(mktemp -d /tmp/goalpost-servers.XXXXXX)
  if ! { start_postgres "$password" && start_redis "$password"; }; then
    echo "The test servers did not start:" >&2
    tail -n 20 "$servers_folder"/*.log >&2
    return 1
  fi
}

stop_servers() {
  [[ -n ${servers_folder:-} ]] || return 0
  postgres_tool pg_ctl stop -w -m immediate || true
  if [[ -n ${redis_pid:-} ]]; then kill "$redis_pid" 2>/dev/null && wait "$redis_pid" || true; fi
  rm -rf "$servers_folder"
  unset servers_folder redis_pid TEST_POSTGRES_URL TEST_REDIS_URL
}
