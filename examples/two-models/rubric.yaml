# One computed check, so this rubric needs no judge.
id: sums
criteria:
  - id: correct
    description: Gives the number in the item's `answer` field.
    check: {kind: coverage, field: answer}
