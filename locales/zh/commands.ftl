### The output of the commands.

n-requests = { $count } 个请求
n-questions = { $count } 个问题
n-checks = { $count } 项检查
no-sessions-yet-sentence = 暂无会话。
n-channels = { $count } 个渠道
no-channel =
    不会唤醒任何人：没有设置通知渠道。
    请运行 `dsh-watch setup`。
no-sender =
    不会唤醒任何人：本机没有任何东西在守护。
    请启动装有插件的 harness（`dsh-watch setup`），或运行 `dsh-watch guard`。
pick-any = 任意几项
pick-one = 一项
harness-down = 已断开
reading-history-took-too-long = 读取历史记录耗时过长
is-running-or-held = 正在运行或被拦停
message-is-empty =
    消息为空。
    请给出内容：dsh-watch steer "…"
is-held-or-has-cost-warning = 被拦停或有费用警告
is-running = 正在运行
question = 问题
answered-answers = 已回答 { $answers }
approval-or-plan-review = 审批或计划评审
Approved = 已批准
Denied = 已拒绝
no-answer-came-in-time = 没有及时得到回应
machine-is-left-out-error = 已略过 { $machine }：{ $error }
that-fits-on-more-than-one-machine = 不止一台机器符合。要哪一台？{ $choices }
no-machine-answers-doctor-tells-why =
    没有机器回应。
    `dsh-watch doctor` 会说明原因。
no-session-what =
    没有会话{ $what }。
    请用 --session 指定一个；`dsh-watch list` 会列出它们。
more-than-one-session-what = 不止一个会话{ $what }。要哪一个？{ $choices }
nothing-was-done-request =
    未执行任何操作：有一个请求在 { $span } 前超时，现在等待的是另一个。
    {"  "}已超时：{ $subject }
    如果你指的是这一个，请指明它：{ $choice }
no-such-what-is-waiting =
    没有这样的{ $what }在等待。
    `dsh-watch list` 会列出正在等待的内容。
requests-wait-which-one-choices = 有 { $requests }在等待。要哪一个？{ $choices }
that-request-has-questions = 该请求有 { $questions }。请为每个问题各给一个回答，并加上引号；- 表示跳过：{ $choices }
give-option-number-with-full-stop = 请在选项编号后加一个句点，如 `1.`：{ $choices }
answer-is-label-or-number =
    未发送：`{ $text }` 既可能是选项文字，也可能是编号。
    { $advice }
pick-how-many-of-these-by-number = 请按编号选择其中{ $how_many }，或用文字回答：{ $choices }
answer-is-no-choice =
    未发送：`{ $text }` 不是这个问题的选项。
    { $advice }
no-hold-is-known-here =
    这里不知道有任何拦停，但{ $why }。
    `dsh-watch doctor` 或许能说明更多。
nothing-to-release-no-hold = 没有可放行的内容：该运行没有生效中的拦停或费用警告，也没有未完成的工作。
amount-text-is-no-give =
    --amount `{ $text }` 不是金额。
    请给出大于 0 的数，如 1 或 2.50。
config-toml-or-secrets = config.toml 或 secrets.toml
default = 默认
price-list = 价目表
other-models-prices = 其他模型的价格
config-file = 配置文件
harness-settings = harness 的设置
secrets = 密钥
keys = 按键
themes = 主题
config-warning = 警告：{ $warning }
path-not-there = { $path }（不存在）
none-as-there-is-no-home = 无，因为没有主目录
no-daemon-runs = 没有守护进程在运行。
daemon-was-frozen-and-is-killed = 守护进程已卡死，现已强制结束。
stopped-daemon-process-pid-plugin-console = 已停止守护进程（进程 { $pid }）。插件、控制台或 guard 需要时会再启动一个。
daemon-is-frozen =
    守护进程已卡死。
    下一个需要它的程序会替换它；`dsh-watch daemon stop` 可结束它。
no-daemon-runs-it-starts =
    没有守护进程在运行。
    插件、控制台或命令需要时，它会自行启动。
log-path = 日志：{ $path }
guarded-through-its-plugin = 通过插件守护
guarded-over-wire = 从外部守护
not-guarded = 未受守护
harness-address-state-runs-at-work = harness：{ $address }，{ $state }；工作中的运行：{ $count }
daemon-pid = 进程：{ $pid }
daemon-version = 版本：{ $version }
client-kind-harness = 客户端：{ $kind } { $harness }
undelivered-wake-ups-count = 未送达的唤醒通知：{ $count }
daemon-has-problem = 问题：{ $problem }
plugin-gates-prices-and-clock = 解决这个问题之前，无法检查插件、闸门、价格和时钟
what-failed = { $what }失败。
no-config-toml-defaults-apply = 没有 config.toml；使用默认值
gates-are-off =
    闸门已关闭。
    请在 [guards] 下设置 preset = "daily" 和 enabled = true。
version-and-process = dsh-watch { $version }，进程 { $pid }
its-environment-differs-from-this-shell =
    它的环境在 { $names } 上与当前 shell 不同。
    通知命令和渠道使用的是守护进程的环境。在当前 shell 中运行 `dsh-watch daemon run` 可让它使用这里的环境。
by-its-own-config = 按它自己的配置，守护进程通过 { $channels } 唤醒你
between-names-and = {" "}和{" "}
name-failed-at-its-last-try =
    { $name } 上次尝试失败：{ $why }
    请解决后运行 `dsh-watch notify test`。
name-can-be-reached-by-daemon = 守护进程可以连上 { $name }
once-console-is-closed =
    控制台关闭后，就不会唤醒任何人。
    请运行 `dsh-watch setup`。
no-kinds-of-wake-up = 不会唤醒任何人：[notify] 下的 `kinds` 为空
path-cant-be-written =
    无法写入 { $path }（{ $error }）。
    请腾出空间，或设置 XDG_STATE_HOME。
address-takes-connections-and-gives-no-answer =
    { $address } 接受连接，但没有回应。
    它可能被挂起或卡死了：请恢复或重启它。若经过隧道，请检查隧道。
answers-at-address = 在 { $address } 有回应
accepted = 已接受
this-harness-has-none = 此 harness 无需登录
agrees-with-harness = 与 harness 的一致
by-behind-harness = 比 harness 的慢 { $by }
by-ahead-of-harness = 比 harness 的快 { $by }
how-countdowns-allow =
    { $how }。倒计时已考虑这一点，但高峰价格以 harness 的时钟为准。
    请在两台机器上都开启时间同步。
run-plugin-install-on-harness-machine = 请在 harness 所在的机器上运行 `dsh-watch plugin install`。
loaded-but-without-its-daemon-why =
    已加载，但没有守护进程：{ $why }。
    { $install }
loaded-but-binary-that-installed =
    已加载，但安装它的程序已不存在。
    { $install }
loaded-but-installed-by-another-build =
    已加载，但由另一个版本安装。
    { $install }
loaded-its-daemon-is-dsh-watch = 已加载；它的守护进程是 dsh-watch { $version }
installed-but-this-harness =
    已安装，但此 harness 没有加载它。
    请确认两者使用同一个 DSH_HOME，并查看 harness 的输出。
not-loaded-and-planenabled-or-routehold =
    未加载，而 planEnabled 或 routeHold 需要它。
    { $install }
not-loaded-gates-act-after-fact =
    未加载：闸门只能事后干预，且只在有控制台或 guard 时生效。
    { $install }
plugin-daemon-cant-be-reached-from-here-so-its-holds =
    从这里连不上插件的守护进程，因此看不到也无法放行它的拦停。
    若 harness 前面有代理，请让它放行 /dsh-watch/judge 的协议升级。
nothing-is-guarding-this-harness =
    没有任何东西在守护此 harness。
    请运行 `dsh-watch setup`，或让 `dsh-watch guard` 保持运行。
works-unguarded =
    { $text }。
    它工作时没有任何东西能拦停它。请运行 `dsh-watch setup`，或让 `dsh-watch guard` 保持运行。
settings-in-force-are-from-files = 生效的设置来自 { $files }
daily-budget-is-spent =
    每日预算已用完（{ $cost }），所有运行都会被拦停。
    请调高 costDailyBudget，或在运行被拦停后用 `dsh-watch release --amount` 追加额度。
cost-in-last-24-hours = 最近 24 小时 { $cost }
no-model-is-in-use-yet = 还没有使用任何模型
not-checked-harness-names-no-session = 未检查：harness 没有给出任何会话的模型
at-rate-to-dollar = ，按 1 美元兑 ¥{ $rate }
name-is-free-by-config-toml = 按 config.toml，{ $name } 免费，不会触发费用熔断
name-at-its-maker-price = { $name }，按 { $source } 中其厂商的价格{ $rate }
name-by-source-rate = { $name }，按 { $source }{ $rate }
harness-on-host-answers = { $host } 上的 harness 有回应。通过 SSH 无需登录。
needs-no-url = 从现在起，`dsh-watch` 无需再给出 URL。
needs-no-url-and-leaves-earlier =
    从现在起，`dsh-watch` 连接它无需再给出 URL，也不再连接 { $earlier }。
    要同时查看两者，请在 config.toml 中为每个添加一个带 url 的 [harnesses.NAME] 表。
that-url-has-no-token =
    该 URL 没有令牌。
    请粘贴 `dsh web` 打印的整行，包括 ?token=… 部分。
harness-at-has-no-login-outcome = { $at } 的 harness 无需登录。{ $outcome }
logged-in-to-address-outcome = 已登录 { $address }。{ $outcome }
paste-url-that-dsh-web-printed = 请粘贴 `dsh web` 打印的 URL（不会显示）：
but-at-night-why = 但到了夜里，{ $why }
channel-sent-by-daemon = { $channel }：已由守护进程发送
channel-tried-by-daemon-why-check =
    守护进程尝试了 { $channel }：{ $why }
    请检查 [notify] 下它的设置。`dsh-watch doctor` 会说明守护进程的 PATH、代理或证书是否与当前 shell 不同。
plugin-installed-but-not-loaded = 已在 { $place } 安装插件，但进程号为 { $pids } 的 harness 在 { $seconds } 秒内没有加载它。加载时，被拦停的轮次可能会发出一次请求；可用 `dsh-watch plugin status` 查看。
between-names-or = {" "}或{" "}
plugin-in-place-is-up-to-date = { $place } 中的插件已是最新。
installed-plugin-in-place = 已在 { $place } 安装插件。运行中的 harness 会在几秒内加载它；可用 `dsh-watch plugin status` 查看。
plugin-was-not-installed-in-place = { $place } 中没有安装插件。
removed-plugin-from-place = 已从 { $place } 移除插件。运行中的 harness 会在几秒内卸载它；它拦停的轮次将继续，除非有控制台或 guard 停止它们。
harness-gives-no-answer = harness 没有回应
start-dsh-web = 请启动 `dsh web`（或 `npx @deepseek-ai/dsh web`），或解决“加载”一行所说的问题。
run-plugin-install = 请运行 `dsh-watch plugin install`。如果刚运行过，请等 harness 几秒钟。
unknown-why = 未知：{ $why }
installed-loaded =
    安装：{ $installed }
    加载：{ $loaded }
plugin-is-not-working-fix =
    插件没有正常工作。
    { $fix }
there-is-no-home-folder-set =
    没有主目录。
    请设置 DSH_HOME。
installed-no = 否，{ $place } 中没有。请运行 `dsh-watch plugin install`
installed-yes = 是，位于 { $place }
installed-for-program-that-is-gone = 是，位于 { $place }，但对应的 { $program } 已不存在。请运行 `dsh-watch plugin install`
installed-by-other-build = 是，位于 { $place }，但由 dsh-watch 的另一份副本或另一个版本安装，或是为其他目录安装的。`dsh-watch plugin install` 可升级它
loaded-no = 否，{ $at } 的 harness 没有加载它
loaded-yes = 是，位于 { $at }；它的守护进程是 dsh-watch { $version }，进程 { $pid }
loaded-starting = 正在启动，位于 { $at }
loaded-with-daemon-away = 是，位于 { $at }，但它的守护进程离线：{ $trouble }
loaded-without-daemon = 是，位于 { $at }，但它没有守护任何东西：{ $trouble }
lines-lacks-hook =
    { $lines }
    缺少：{ $hook }
address-gives-no-answer = { $address } 没有回应，因此改读本机的日志。
its-log-cant-be-read = 无法读取它的日志。
why-name-session-log-or-folder =
    { $why }。
    请指定会话的日志或目录，或 harness 的导出文件；不给路径时读取 $DSH_HOME/sessions。
there-are-several-machines =
    有多台机器。
    请用 --session 选择一个运行；`dsh-watch report` 会列出它们。
that-fits-runs-on-these-machines =
    这些机器上有 { $runs }符合。
    请给出更长的 id，或 --harness。
no-machine-could-be-read-problems = 没有一台机器可以读取：{ $problems }
reading-bar-eta-left = 正在读取 { $bar }，还剩 { $eta }
that-holds-runs =
    其中有 { $runs }。
    请用 --session 选择一个；`dsh-watch report` 会列出它们。
there-are-no-runs-yet = 还没有任何运行，因为 { $path } 不存在
no-log-was-found = 没有找到日志
since-text-is-no-time =
    --since `{ $text }` 不是时间。
    请给出 12h 或 2d 这样的时长，或 2026-12-24、2026-12-24T22:00 这样的日期。
there-is-no-daily-budget = 没有每日预算。
daily-budget-is-amount = 每日预算为 { $amount }。
nothing-is-guarding-yet =
    还没有任何东西在守护。
    请用 `dsh web`（或 `npx @deepseek-ai/dsh web`）启动 harness，然后再次运行 `dsh-watch setup`。
runs-are-guarded =
    运行已受守护，但还不能确定唤醒通知可用。
    请解决后再次运行 `dsh-watch setup`。
every-run-of-this-harness = 此 harness 的每个运行现在都受守护，无需再运行别的程序。`dsh-watch` 可查看它们。
that-question-got-no-answer =
    该问题没有得到回答。
    请给出 { $flag }，或用 --yes 保持现状。
that-why = 这{ $why }。
is-no-amount = 不是金额；请给出 20 这样的数
how-much-may-all-runs-spend = 所有运行在 24 小时内最多可花费多少（{ $sign }）？0 表示不限。
new-topics-and-token-file-need =
    --new-topics 和 --token-file 需要 ntfy 服务器，但现在没有。
    请给出 --server。
is-no-server = 不是服务器；请给出 { $example } 这样的地址，或 none
wake-ups-reach-your-phone-through-ntfy =
    {"\u000A"}唤醒通知通过免费应用 ntfy 发到你的手机。
    它的公共服务器 { $public } 无需账号。
which-ntfy-server-with-none = 使用哪个 ntfy 服务器？填 `none` 则不向手机发送任何内容。
this-is-what-goes-to-server =
    {"\u000A"}以下内容会发往 { $server }，其运营者可以读到：
    {"  "}brief  本机名称、运行的 id 和费用，以及事件类型
    {"  "}full   另加标题、问题、命令、错误和代理最后说的话，
    {"         "}其中 dsh-watch 能识别的密钥和密码会被遮盖。
    {"         "}只有这样才能在手机上回答和批准。
is-neither-full-nor-brief = 既不是 full 也不是 brief
how-much-detail = 要多详细？
detail-is = 详细程度为 { $detail }。{"\u000A"}
saved-token-is-another-server =
    已保存的令牌属于另一个服务器。
    请从 secrets.toml 或 config.toml 的 [notify.ntfy] 中删去 `token`，或给出 --token-file。
server-cant-have-topic-give-another =
    { $server } 无法使用主题。
    请给出另一个 --server。
path-cant-be-read =
    无法读取 { $path }（{ $error }）。
    请给 --token-file 一个含有令牌的文件。
path-holds-no-token =
    { $path } 中没有令牌。
    它必须只包含服务器的访问令牌。
plugin-is-installed-in-place = 插件已安装在 { $place }。正在等待 harness 加载…
harness-at-address-has-loaded-it = { $address } 的 harness 已加载它。
no-harness-has-loaded = 没有 harness 加载它。`dsh web`（或 `npx @deepseek-ai/dsh web`）是否在运行，并使用同一个 DSH_HOME？
nobody-will-be-woken = 不会唤醒任何人：没有设置通知渠道。要更改，请带上 --server 再运行一次。
topic-stays-same = 主题保持不变。它只在终端中显示。
wake-ups-have-no-buttons = 唤醒通知没有按钮。如需按钮，请在 [notify.ntfy] 中添加 `replies`。
press-enter-when-you-have-subscribed = 订阅完成后请按 Enter。
it-works = 可以用
on-that-server = 请在该服务器上运行：ntfy access everyone { $name } write-only
server-that-asks-for-login-needs = 要求登录的服务器需要 --token-file。
tap-button-on-phone = 请在手机上点击“{ $button }”。最多等待 { $seconds } 秒…
no-tap-has-come-back = 没有收到点击。手机收到测试通知了吗？
tap-has-come-back-buttons-work = 已收到点击：按钮可用。
scan-this-for-ntfy-app =
    在 Android 上，用 ntfy 应用扫描此码：
    { $url }
    在 iPhone 上，点应用里的 +，然后输入：
    {"  "}服务器  { $server }
    {"  "}主题    { $topic }
    请保密：能读取这个主题的人都能按它的按钮。
    若要在勿扰模式下被叫醒，请在手机设置里为该应用开启此权限。
status-hangs =
    没有及时得到回应。
    运行 `dsh-watch doctor` 可查看卡在哪里。
disconnected-with-headless-runs = dsh: 已断开 · { $at_work } 个无界面运行中
UNREACHABLE = 连不上
journal-not-written = 守护日志未写入
wake-ups-failing = 唤醒通知失败
ssh-host-is-no-give =
    --ssh `{ $host }` 不是主机。
    请按 ssh 的写法给出主机，如 box、me@box 或 ssh://me@box:2222。选项请写在 ~/.ssh/config 中。
add-harnesses-name-table-to-config-toml = 请在 config.toml 中添加 [harnesses.NAME] 表
there-are-names = 现有：{ $names }
no-harness-is-named-name-known =
    没有名为 `{ $name }` 的 harness。
    { $known }。
harness-file-cant-be-used =
    无法使用 { $path }（{ $error }）。
    请检查 DSH_HOME，以及该文件的权限和编码。
path-was-left = { $path } 保持原样：{ $why }，然后重试。
it-is-not-yaml-list =
    它不是 YAML 列表（第 { $line } 行）。
    请把它改成列表，或把它移走
it-has-only-one-of-dsh =
    它只有 dsh-watch 两个标记中的一个。
    请删除 `# dsh-watch:` 那一行及其旁边的条目
record-problem = 记录有问题
daemon-runs-only-here =
    `daemon run` 在前台运行，因此不能从这里在另一台机器上运行。
    请登录那台机器，不带 --ssh 或 --harness 运行它。
only-left-runs-are-guarded =
    只有已离开的控制台或 guard 的运行仍受守护，直到它们停下。新的运行不会受到守护。
    请运行 `dsh-watch setup`，或让 `dsh-watch guard` 保持运行。
works-with-gates-off =
    { $text }。
    它工作时没有任何东西能停下它。请在控制台按 `!` 布防，或检查 `preset` 和 `enabled`：在 config.toml 中，以及任何控制台或 guard 的 --set 中。
stop-leaves-runs-unguarded = 在那之前，它为已离开的控制台或 guard 守护的运行无人守护。`dsh-watch status` 会再次启动它。
android-needs-instant-delivery = 在 Android 上请为这个主题开启即时送达，否则休眠的手机可能晚几个小时才收到消息。
iphone-needs-upstream =
    若用 iPhone，自建服务器的 server.yml 需要这两行，否则消息可能要几个小时才到：
    {"  "}base-url: { $server }
    {"  "}upstream-base-url: https://ntfy.sh
is-neither-yes-nor-no = 既不是 yes 也不是 no
text-from-phone-can-instruct =
    在应用里输入的消息（如 `3f2a 用 SQLite`）可以回答或引导那个运行。
    这样一来，任何能向该主题发消息的人也都能指挥你的智能体。
should-typed-text-act = 要让输入的消息生效吗？
