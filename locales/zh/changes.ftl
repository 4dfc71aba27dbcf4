## 运行改动了什么

changes-none = 无
changes-none-known = 据目前所知，无
changes-guess = { $changes }（运行没有检查点，这是根据 git 的推测）
changes-unknown-without-git = 未知：运行没有检查点，也不在 git 仓库中，因此 shell 命令的改动未列出
changes-rewound = 回退已还原 { $count } 个文件
changes-half-rewound = 回退正在进行，或已中途停止。再执行一次即可完成，或加 --undo 撤销
names-and-count-more = { $names } 及另外 { $count } 项
file-is-ignored = （已忽略）
file-is-not-kept = （未保存）
git-lists-too-much = git 的输出超过 128 MiB
not-covered = 未覆盖
not-covered-gap = 未覆盖：{ $gap }
count-with-alerts = ，{ $count } 个的改动有警告
wakeup-changed = 改动：{ $changes }。
wakeup-changed-with-alerts = 改动：{ $changes }，需要查看。

alert-workspace-gone = 它的文件夹已不存在：{ $names }
alert-repository-deleted = 它删除了 { $names }，回退无法恢复
alert-work-discarded = 它丢弃了 { $names } 中未提交的工作
alert-commits-dropped = 它丢弃了这些提交，现在没有分支包含它们：{ $names }
alert-tests-removed = 它删除了 { $count } 个测试文件：{ $names }
alert-folders-deleted = 它删除了 { $count } 个文件夹：{ $names }

## 检查点未覆盖的内容

Checkpoints = 检查点
no-checkpoints = 无检查点
partial-checkpoints = 检查点不全
gap-folder = 整个 { $folder }，因为{ $why }
gap-too-large = 超过 checkpointFileBytes 的文件：{ $names }
gap-unreadable = 无法读取的内容：{ $names }
gap-overflow = 超出检查点上限的新文件：{ $names }
gap-large-ignored = 超过 1 MiB 的已忽略文件：{ $names }
gap-ignored-folders = 已忽略的文件夹：{ $names }
gap-calls = { $count } 次可能写入的调用，执行时没有检查点
gap-late = 第 { $turn } 轮的结尾。其检查点建立得晚，之后的编辑可能被算作运行的改动
gap-job = 后台任务在第 { $turn } 轮之后的改动
gap-open = 第 { $turn } 轮的其余部分，该轮尚无结束检查点
gap-unread = 无法读取的内容：{ $why }
checkpoint-refuses-home = 它是主目录或其上级目录。请在项目的文件夹中启动运行
checkpoint-too-many-files = 其中的文件超过 { $limit } 个。请把大文件夹写入 .gitignore
checkpoint-too-large = 它超过 { $limit }。请把大文件夹写入 .gitignore，或调高 checkpointFolderBytes
checkpoint-store-is-full = 检查点存储已满。请调高 checkpointStoreBytes
checkpoint-disk-is-full = 状态文件夹所在的磁盘太满
checkpoint-took-too-long = 建立检查点超过了 2 分钟。下一个检查点会接着做
object-is-damaged = 已损坏
record-line-cant-be-read = { $path } 的第 { $line } 行已损坏，或来自更新的 dsh-watch
doctor-checkpoints-on = 检查点已开启；没有已加载的运行，因此没有可查看的文件夹
doctor-checkpoints-all-off = 没有检查点：checkpointEnabled 已关闭，改动无法回退
doctor-checkpoints-cover = 检查点覆盖 { $folder }
doctor-checkpoints-cover-all-but = 检查点覆盖 { $folder }，但不含{ $gaps }
no-checkpoint-covers-gap = 检查点未覆盖{ $gap }
doctor-checkpoints-lack-in-folder = 在 { $folder } 中，检查点未覆盖{ $gap }
doctor-checkpoints-awaited = 仍在查看 { $folder }，尚不知道其检查点覆盖哪些内容
doctor-checkpoints-off = { $folder } 没有检查点：checkpointEnabled 已关闭，那里的改动无法回退
doctor-checkpoints-need-plugin = 没有检查点：检查点需要插件，因此改动无法回退

disk = 磁盘
disk-is-nearly-full = { $folder } 所在的磁盘快满了：还剩 { $free }
disk-is-nearly-full-brief = 有一块磁盘快满了
checkpoints-lack-room = 没有空间建立检查点
disk-has-room-again = { $folder } 所在的磁盘又有空间了：{ $free }
disk-has-room-again-brief = 磁盘又有空间了

## diff 与 rewind

no-run-has-checkpoints = 本机没有带检查点的运行。
    检查点建立在装有插件的机器上。若在另一台机器，请加 --ssh HOST。
which-run = 请指明运行。带检查点的最新运行如下：{ $choices }
run-has-no-checkpoints-why = 运行 { $id } 没有检查点。未覆盖：{ $why }。
    `dsh-watch report --session { $id }` 会推测它的改动。
why-no-checkpoints = 全部。它运行时没有插件或关闭了 checkpointEnabled，或者检查点建立失败或已被清理
run-changed-nothing = 运行没有任何改动：它没有发出可能写入的调用。
run-has-no-turn = 运行没有第 { $turn } 轮。请给出 1 到 { $count } 之间的数。
run-has-no-checkpoint = 运行没有检查点 { $number }。请给出 1 到 { $count } 之间的数；--list 会列出它们。
run-did-not-change-path = 运行没有改动 { $path }。
    `dsh-watch diff --session { $id } --stat` 会列出它改动的文件。
diff-changed = 改动：{ $changes }
diff-commit = 提交 { $commit }
patch-lacks-files = 补丁中不含：{ $files }
patch-has-files-twice = 别人在运行的两轮之间改过这些文件，因此补丁分段给出：{ $files }
patch-has-several-folders = 补丁涉及多个文件夹。应用时请每次只指明一个文件夹。
patch-was-cut-short = 与 { $host } 的连接中断，补丁不完整。请重新执行该命令。
rewind-needs-terminal = 没有可用于提问的终端。
    加 --dry-run 可查看它会做什么，加 --yes 则直接执行。
rewind-heading = 把 { $folder } 中运行 { $id } 的改动回退到{ $goal }的状态：
rewind-has-nothing-to-do = 无需还原：检查点覆盖的文件与{ $goal }相同。
before-run = 运行开始之前
before-turn-number = 第 { $turn } 轮之前
at-checkpoint-number = 检查点 { $number } 时
before-last-rewind = 上次回退之前
rewind-deletes = 删除
rewind-brings-back = 找回
rewind-puts-back = 还原
rewind-more-files = 另有 { $count } 项；--dry-run 会全部列出
rewind-cant-put-back = 改动之前的检查点未保存这些内容，无法还原：{ $files }
conflict-changed-since = 之后又有改动
conflict-changed-since-rewind = 回退之后又有改动
conflict-changed-between = 别人在运行的两轮之间改过它
conflict-may-be-later = 在最后一次看到运行之后有改动
conflict-in-way = 不属于此运行，且占了位置
conflict-may-be-only-copy = 运行只是把它移到这里，它可能是唯一的副本
rewind-refused = 未做任何事，因为以下内容可能不只是运行的改动：{ $causes }
    请只指明其他路径，或加 --force。之后 --undo 可以找回这些工作。
undo-refused = 未做任何事，因为这会覆盖之后的工作：{ $causes }
    请加 --force。之后再执行一次 --undo 可以找回这些工作。
rewind-agent-is-at-work = 未做任何事：运行 { $id } 正在 { $folder } 中工作、等待回答，或有后台任务。
    请等它结束，或用 `dsh-watch stop --session { $id }` 停止它。
rewind-did-nothing-why = 未做任何事：{ $why }
rewind-stopped-halfway-why = 回退中途停止：{ $why }
    没有丢失任何内容。再执行一次即可完成，或加 --undo 撤销。
rewind-files-changed-meanwhile = 文件在显示之后又有变化。请重新执行。
rewind-cant-save-it = 检查点无法保存它。请先把它移开。
folder-above-is-gone = { $folder } 已不存在或变成了链接。请先创建该文件夹。
daemon-ended = 守护进程已结束。
no-rewind-to-undo = 此运行没有可撤销的回退。
rewind-question = 继续吗？
rewind-declined = 未做任何事。
rewind-is-done = 已回退 { $count } 个文件。如需撤销：dsh-watch rewind --session { $id } --undo
rewind-is-undone = 回退已撤销：{ $count } 个文件。
commit-on-branch = { $branch } 上的 { $commit }
head-has-not-moved = HEAD 原先在 { $was }，现在仍在那里。
head-was-in-deleted-repository = HEAD 原先在 { $was }。{ $top } 中的仓库已被删除，回退无法恢复。
head-has-moved = HEAD 原先在 { $was }。回退不移动分支。若要回到那里并保持文件不变：
    {"  "}{ $command }
checkpoint-at-rest = 工作结束后
checkpoint-at-work = 工作期间
checkpoint-before-call = 在 { $call } 之前

## 控制台

changes-are-not-known-here = 此处无法得知。需要在 harness 所在的机器上查看，或使用 --ssh。
reading-changes = 正在读取改动…
turn-number-title = 第 { $turn } 轮
diff-needs-checkpoints = 该运行没有检查点，所以文件列表只是根据 git 的推测，也没有差异可显示。检查点需要插件。
no-line-differs = 没有任何行不同：文件为空，或只有权限变了。
file-is-binary = 该文件是二进制文件，或太大而无法比较。
content-is-withheld = 不显示其内容：它被 git 忽略且可能含有机密，或没有检查点保存它。
line-goes-on = … 此行还有更多；`dsh-watch diff` 可查看全部
key-shows-all-notes = {" "}… 按 { $key } 查看全部说明
no-other-turn-changed-files = 没有其他轮次改动过文件。
reviewed-next = 已审阅，下一个
mark-reviewed = 标为已审阅
not-reviewed = 取消已审阅
file = 文件
more = 更多
ask-for-change = 要求修改
turn-word = 轮次
what-should-change = 要让智能体修改什么？
rewind-title = 回退 · { $title }
making-plan = 正在查看会恢复什么…
putting-files-back = 正在恢复文件…
rewind-was-undone = 回退已撤销。
files-are-put-back = 文件已恢复。按 { $key } 再按 u 可撤销。
all-files = 全部文件
only-this-file = 仅此文件
undo-last-rewind = 撤销上次回退
do-it = 执行
title-was-last-to-review = 已将“{ $title }”标记为已审阅。没有其他待审阅的运行了。
changes-cell-rewound = 已回退
rewind-leaves-staged-files = 回退不改动 git 的暂存区，而其中有对 { $files } 的改动。可用 `git restore --staged` 取消暂存。
file-is-rewound = （已回退）
all-rewound = （已全部回退）
count-rewound = （已回退 { $count } 个）
about-file-prefix = 关于 { $file }：
rewind-must-wait-for-run = 该运行仍在工作，暂时无法回退。请等它结束，或返回后按 { $key } 停止它。
