### Protection, orders and the daemon's records.

daemon-process-pid-does-not-end =
    守护进程（进程 { $pid }）没有结束。
    请强制结束它。
daemon-is-dsh-watch-version =
    守护进程是 dsh-watch { $version }，比当前这个新。
    请升级当前这个，或改用那一个。
daemon-does-not-answer =
    守护进程没有回应。
    运行 `dsh-watch daemon run` 可查看原因。
daemon-cant-be-started-from-path =
    无法从 { $path } 启动守护进程（{ $error }）。
    请重新安装 dsh-watch。
daemon-cant-start-why = 守护进程无法启动：{ $why }
newer-dsh-watch-is-daemon-already =
    已有更新的 dsh-watch 作为守护进程在运行（进程 { $pid }）。
    请在这里运行那个版本，或用 `dsh-watch daemon stop` 结束它。
journal-cant-be-written = 无法写入日志（{ $error }）。闸门仍然生效，但重启后会忘记拦停和放行
journal-of-session-id-cant-be-read = 无法读取会话 { $id } 的守护日志（{ $error }），它的拦停可能已丢失
database-cant-be-written = 无法写入数据库（{ $error }）。闸门仍然生效，但重启后会忘记尚未送达的唤醒通知
database-was-damaged = 数据库已损坏，现根据各项日志重建。其中等待发送的唤醒通知已丢失。删除 { $path } 即可消除本提示
record-in-database-table-cant-be-read = 数据库的 { $table } 表中有一条记录无法读取，已略过
earlier-record-path-cant-be-taken-over = 无法导入旧记录 { $path }（{ $error }）
nothing-was-done = 未执行：运行状态在你查看之后已改变。请再看一次
plugin-protocol-newer = 插件使用协议 { $theirs }，而本程序使用 { $ours }。请升级这个 dsh-watch
plugin-protocol-older = 插件使用协议 { $theirs }，而本程序使用 { $ours }。请在 harness 所在的机器上运行 `dsh-watch plugin install`
no-cost-stop = 不拦花费
ARMED = 已布防
warn-only = 仅警告
gates-off = 闸门已关
DISARMED = 已撤防
UNGUARDED = 无守护
daemon-away = 守护进程离线
plugin-unseen = 插件状态未知
UNKNOWN = 未知
CHECKING = 正在确认
PARTIAL = 部分守护
plugin-suffix = （插件）
wire-suffix = （外部）
no-cost-stop-suffix = ，费用不设限
gates-act-inside-harness = 闸门在 harness 内部生效
gates-act-over-wire-after-fact = 闸门从外部事后干预
some-gates-act = 部分闸门生效，但费用熔断不会制止任何事
its-settings-only-warn = 它的设置只警告，不拦停
its-settings-turn-gates-off = 它的设置关闭了闸门
operator-has-disarmed-this-run = 操作员已为此运行撤防
no-plugin-is-loaded = 未加载插件，本机也没有控制台或守护进程跟随它
link-to-harness-is-down = 与 harness 的连接已断开
daemon-cant-see-it-why = 守护进程看不到它：{ $why }
plugin-has-lost-its-daemon-why = 插件与守护进程失去了联系：{ $why }
its-daemon-cant-be-reached-from-here = 从这里连不上它的守护进程
its-log-or-journal = 它的会话日志或守护日志还没有读取
held = 已拦停
waiting = 等待中
stalled = 停滞
resuming = 即将恢复
running = 运行中
idle = 空闲
that-run-is-in-headless-harness =
    该运行位于无界面的 harness 中，不接受指令。
    要停止它，请结束它的进程。
injecting-needs-plugin-install = 注入需要插件（`dsh-watch plugin install`）
nothing-was-done-plugin = 未执行任何操作：现在连不上插件。请等它恢复后再试
someone-else-settled-that-request-first = 该请求已被别人先处理，或已超时。
harness-has-not-confirmed = harness 尚未确认。请先查看运行，再决定是否重试
that-hold-is-not-about-money =
    该拦停与金额无关（{ $cause }）。
    请不带 --amount 放行。
daily-budget-holds-every-run =
    每日预算拦停了所有运行，普通的放行无法解除。
    请用 `dsh-watch release --amount 1` 追加额度，或调高 costDailyBudget。
sent-to-title = 已发送给 { $title }
all-runs = 所有运行
released-what-gate-for-grant-more = 已放行 { $what }（{ $gate }），追加 { $grant }
released-what-gate = 已放行 { $what }（{ $gate }）
nothing-on-this-machine-guards-it-now = 本机现在没有任何东西守护它：请运行 `dsh-watch guard`
resumed-title-was = 已恢复 { $title }（{ $was }）
unless-console-or-guard-takes-it-up = 除非有控制台或 guard 接手，否则它不受守护
title-is-already-stopped = { $title } 已经停止了
stopped-title = 已停止 { $title }
nothing-on-this-machine-guards = 本机没有任何东西守护它，后台任务可能再次唤醒它：请运行 `dsh-watch guard`
between-sentences = 。
daily-budget-holds-run = 每日预算会一直拦停该运行，直到你追加额度
run-is-still-held = 运行仍被拦停
that-ends-its-hold = 拦停就此结束，运行继续
its-goal-stays-stopped = 它的目标仍保持你设定的停止状态
model-reads-it-once-waiting-request = 等待中的请求处理完后，模型才会读到它
not-released = 未放行
run-was-not-resumed = 未能恢复运行
warning-did-not-reach-model = 警告未送达模型
not-sent-to-sub-agent = 未发送给子代理；你的文字已成为发给根会话的草稿
not-sent-your-text-is-kept = 未发送；内容已保留在草稿中
could-not-stop-run = 无法停止运行
could-not-stop-run-trying-again = 未能停止运行，正在重试
your-decision-was-not-confirmed = 你的决定未得到确认。再次决定前请先看清现在等待的是什么
not-changed-your-text-is-kept = 未修改；内容已保留在草稿中
not-promoted = 未转为插话
model-was-not-changed = 模型未更改
goal-was-not-paused = 目标未暂停
goal-was-not-resumed = 目标未恢复
headless = 无界面
