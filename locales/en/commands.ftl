### The output of the commands.

n-requests =
    { $count ->
        [one] 1 request
       *[other] { $count } requests
    }
n-questions =
    { $count ->
        [one] 1 question
       *[other] { $count } questions
    }
n-checks =
    { $count ->
        [one] 1 check
       *[other] { $count } checks
    }
no-sessions-yet-sentence = No sessions yet.
n-channels =
    { $count ->
        [one] 1 channel
       *[other] { $count } channels
    }
