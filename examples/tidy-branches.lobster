# Goes through the merged branches of the Git repository that it is run in, and asks about each.
name: tidy-branches
args:
  base: { default: main, description: The branch that the others were merged into }
steps:
  - id: survey
    parallel:
      branches:
        - id: merged
          idempotent: true
          pipeline: >-
            exec --shell 'git branch --merged "$LOBSTER_ARG_BASE" --format "%(if)%(worktreepath)%(then)%(else)%(refname:short)%(end)"'
            | map --wrap name | where "name != ${base}" | map --unwrap name | json
        - id: open
          idempotent: true
          run: git branch --no-merged "$LOBSTER_ARG_BASE" | wc -l

  - id: each
    for_each: $merged.json
    item_var: branch
    env: { BRANCH: $branch.json }
    steps:
      - id: last
        idempotent: true
        run: git log -1 --format='%h %s (%an, %ar)' "refs/heads/$BRANCH"
      - id: choose
        input:
          prompt: What should become of $branch.json?
          responseSchema:
            type: object
            required: [action]
            properties:
              action: { title: Action, enum: [keep, archive, delete], description: Archive leaves a tag in its place. }
          defaults: { action: keep }
      - id: tag
        when: $choose.response.action == archive
        idempotent: true
        run: git tag --force "archive/$BRANCH" "refs/heads/$BRANCH"
      - id: delete
        when: $choose.response.action != keep
        run: git branch --delete --force -- "$BRANCH"

  - id: table
    stdin: $each.json
    pipeline: map action={{choose.action}} | pick branch,action | table
  - id: report
    stdin: "$table.stdout\nNot merged yet: $open.json"
    run: cat
