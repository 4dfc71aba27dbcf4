## 检查

check = 检查
done-checked = 完成 ✓
done-not-checked = 完成，未检查
check-runs = 正在运行检查：{ $command }
check-passed = 检查已通过：{ $command }
check-failed = 检查失败 { $count } 次：{ $command }
check-timed-out = 检查超时，已在 checkTimeoutMs 之后终止：{ $command }
check-could-not-start = 检查无法启动：{ $command }
check-said = （{ $line }）
check-passed-after-removal = 检查虽已通过，但在此之前{ $removal }
this-run = 本次运行
setting-checkCommand = 改动了文件的运行必须通过此命令才算完成。需要插件
setting-checkMaxTries = 检查失败多少次后，运行算作未完成
setting-checkTimeoutMs = 一次检查最多可用多长时间
setting-queueParallel = 队列中的任务最多同时运行几个

## 任务在等什么

queue = 队列
queued = 排队中
never-started = 从未开始
time-and-span = { $time }（{ $span }后）
waits-to-start = 即将开始
waits-until = 将于 { $when } 开始
waits-for-off-peak = 将在低谷时段开始：{ $when }
waits-after = 排在 { $run } 之后
waits-for-harness = harness 不在线
waits-since-start-is-cut-off = 启动过程中 harness 离线了
waits-for-plugin = harness 的插件不在线
waits-for-folder = 它的文件夹正被 { $run } 占用
waits-for-budget = 每日预算已用完
waits-for-provider = 它的提供方出现故障，{ $run } 正在等待恢复
waits-for-room = 已有 { $count } 个任务在运行，达到 queueParallel 的上限
which-is-held = ，该运行已被拦停
whose-job-still-runs = ，它的后台作业还在运行
which-waits = ，该运行正在等待回答
which-ended-as = ，该运行没有完成，结果是{ $kind }
which-was-withdrawn = ，该任务已撤回
which-was-not-started = ，该任务未能开始
which-has-no-result = ，该运行还没有任何一轮，或已不存在

## 没有开始的任务

task-was-withdrawn = 任务在开始之前已撤回
task-was-not-started = 任务没有开始：{ $why }
task-folder-is-gone = 它的文件夹已不存在
task-setting-differs = harness 中的 { $what } 是“{ $found }”，而不是“{ $wanted }”
task-began-no-turn = harness 收下了任务，但没有开始任何一轮。请给该会话发一条消息
wakeup-task-not-started = 任务没有开始：{ $why }。
wakeup-task-not-started-brief = 有一个任务没有开始。
wakeup-task-lacks-harness = 有任务到点了，但 harness 不在线。harness 恢复后任务就会开始。
wakeup-task-start-is-cut-off = 启动任务的过程中 harness 离线了。如果任务还没开始，harness 恢复后就会开始。
wakeup-task-lacks-plugin = 有任务到点了，但 harness 的插件不在线。插件恢复后任务就会开始。
wakeup-task-lacks-money = 每日预算已用完，队列在等待。要追加额度，请运行 `dsh-watch release --amount 5`。
wakeup-night = 队列已跑完。共 { $count } 个任务：{ $counts }。花费 { $cost }。
count-never-started = ，{ $count } 个从未开始
report-never-started = 从未开始：{ $title }（{ $id }{ $machine }）– { $why }
report-still-queued = 仍在排队，{ $reason }

## 指令

task-is-withdrawn = 已撤回“{ $title }”，它不会开始。
task-was-withdrawn-before = “{ $title }”已被撤回。可用 `dsh-watch run` 重新排队
task-starts-now = “{ $title }”现在开始。
task-starts-without-money = “{ $title }”现在开始，但每日预算已用完。`dsh-watch release --amount 5` 可以追加额度。
task-starts-later = harness 恢复后，“{ $title }”立即开始。
task-has-not-begun = 该任务尚未开始：放行可让它立即开始，停止则撤回它
task-has-no-amount = 该任务尚未开始，不能指定金额。它的预算由 `dsh-watch run --budget` 给出。
start-now = 立即开始
withdraw-task = 撤回
withdraw-task-question = 撤回该任务？
withdraw-task-text = 它尚未开始，撤回后也不会开始。排在它之后的任务会继续排队。

## dsh-watch run

standard-input-name = 标准输入
type-task-and-end-it = 请输入任务，按 Ctrl-D 结束。
which-machine-for-task = 配置中有多台机器。请指明任务在哪里运行：{ $choices }
mistake-in-tasks-file = { $file } 第 { $line } 行{ $name }：{ $why }
    没有任务进入队列。
queue-is-full = 队列最多容纳 { $most } 个任务。请等待，或用 `dsh-watch stop --session ID` 撤回一些。
task-takes-no-session = run 会新建会话，所以不接受 --session。要给那个会话发消息请用 `dsh-watch steer`，要等它完成请用 --after。
task-after-withdrawn = --after 指定的任务已被撤回，所以这个任务永远不会开始。
no-such-session-has-begun = 没有已开始的会话 `{ $id }`。排队中的任务还没有任何改动。
    `dsh-watch list` 会列出现有的会话。
task-is-empty = 任务是空的。请说明要智能体做什么。
task-is-too-long = 任务超过 1 MiB。请把细节放进其文件夹中的文件，并在任务中指明该文件。
tasks-are-too-long = 这些任务合计超过 2 MiB。请拆分该文件。
task-title-is-too-long = harness 的标题最长 { $most } 字节。请缩短标题。
task-file-cant-be-read = 无法读取 { $name }：{ $error }。
task-file-is-no-text = { $name } 不是 UTF-8 文本。请另存为 UTF-8。
task-has-no-folder = { $machine } 上没有文件夹 { $cwd }（{ $why }），也不会创建它。
    请用 --cwd 指定。加引号的 ~（如 '~/code'）表示那台机器上的主目录。
task-flag-has-no-such-choice = { $flag } { $wanted } 不在 harness 的选项中。请从以下各项中选择：{ $choices }
task-setting-is-shared = { $key } 适用于所有运行，任务不能单独设置。请在 config.toml 中设置。
task-check-needs-plugin = 检查需要插件。请运行 `dsh-watch plugin install`。
task-needs-plugin-afar = 该 harness 在另一台机器上且没有插件，因此无法查看任务的文件夹。
    请在那台机器上运行 `dsh-watch plugin install`，或在那里运行 `dsh-watch run`。
task-model-has-no-off-peak = 价目表中 { $route } 没有优惠时段。请给 --at 一个时刻（如 01:30）或一段时长（如 2h）。
task-note-no-plugin = 没有插件时，运行没有检查点，也没有检查。`dsh-watch plugin install` 可以补上。
task-note-cannot-commit = 该文件夹是仓库的一部分或其工作树，沙箱不会允许智能体提交。
task-can-be-tried-again = 有任务没有开始。`dsh-watch release --session { $id }` 会重试，`stop` 则撤回它。
at-is-no-time = { $text } 不是时间。请给出 01:30 这样的时刻、2h 这样的时长，或 off-peak。
at-is-out-of-range = { $text } 已经过去，或在 30 天之后。
harness-default = harness 的默认值
when-its-turn-comes = 它的文件夹一空出就开始
daemon-has-not-taken-tasks = 守护进程尚未确认这些任务。重试之前请先用 `dsh-watch list` 查看。
waiting-on-after-loss = { $why }。继续等待。
task-was-withdrawn-sentence = 任务已撤回。
task-is-not-done = 任务没有完成，状态是{ $state }。详情见 `dsh-watch report --session { $id }`。
tasks-are-not-done = { $all } 个任务中有 { $count } 个没有完成。详情见 `dsh-watch report`。
New-task = 新任务
field-task = 任务
field-task-empty = 要让智能体做什么？
field-machine = 机器
field-folder = 文件夹
field-folder-empty = 输入路径，如 ~/code/app
field-model = 模型
field-permission = 权限
field-budget = 预算
field-budget-empty = 沿用平时的预算，或输入金额，如 2
field-check = 检查
field-check-empty = 沿用项目的检查（如有），或输入命令，如 cargo test
field-start = 开始
field-start-empty = 轮到它时，或如 01:30、2h
write-task-first = 请先写下任务。
folder-must-be-whole-path = 请给出文件夹的完整路径，以 / 或 ~ 开头。
budget-is-no-amount = { $text } 不是预算。请给出大于 0 的金额，如 2 或 0.50。
task-needs-link = 无法连接 harness，任务没有排队。请在它恢复后重试。
title-is-queued = “{ $title }”已排队。
task-was-not-queued-why = 任务没有排队：{ $why }
queue-it = 排队
next-field = 下一项
task-has-not-begun-keys = 该任务尚未开始：按 { $start } 立即开始，按 { $withdraw } 撤回
