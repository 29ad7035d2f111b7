name: release
description: Build the gateway, try it on a canary, and roll it out
args:
  version: { description: The version to release }
  region: { default: eu-west-1, description: The region that comes after the canary }
steps:
  - id: build
    run: sleep 0.2; echo "Built gateway $LOBSTER_ARG_VERSION for amd64 and arm64"
  - id: test
    run: sleep 0.3; echo '{"passed":1284,"failed":0,"migrations":0}'
  - id: push-image
    retry: { max: 3, delay_ms: 200 }
    run: |
      tried="$HEADWAY_PIPELINE_DIR/tried-$HEADWAY_FLOW_ID"
      if [ ! -e "$tried" ]; then : > "$tried"; echo "The registry answered 503" >&2; exit 1; fi
      echo "Pushed gateway:$LOBSTER_ARG_VERSION"
  - id: migrate
    when: $test.json.migrations > 0
    run: echo "Migrated the database"
  - id: canary
    run: |
      echo "The canary takes 5% of traffic on $LOBSTER_ARG_VERSION"
      echo "Errors 0.02% (were 0.03%), p95 latency 184 ms (was 191 ms)"
    approval: Roll ${version} out to ${region}?
  - id: roll-out
    when: $canary.approved
    run: sleep 6; echo "24 of 24 instances in $LOBSTER_ARG_REGION are healthy"
  - id: smoke-test
    run: sleep 4; echo "31 checks passed"
  - id: announce
    run: sleep 2; echo "Published the notes for $LOBSTER_ARG_VERSION"
