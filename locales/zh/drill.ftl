### 演练，以及 harness 可能缺少的功能。

drill-of-questions = 回答提问
drill-of-stop = 停止运行
this-is-drill = 这是一次演练，没有运行需要你处理。真正的唤醒通知会像这样送达。
drill-ran-of-identical-calls = { $all } 次相同的调用只执行了 { $ran } 次
drill-held-at-spent-of-all = 在 { $spent } 处拦停（共 { $all }），放行后继续
drill-shown-and-answered = 已显示，并已回答
drill-sub-agent-and-job-ended = 子代理及其后台任务已结束
drill-sub-agent-ended = 子代理已结束；未测试后台任务
drill-change-waited = 改动等待批准，被拒绝后没有执行
drill-channels-took-it-in-millis = { $names } 在 { $millis } ms 内接收
drill-plan-gate-is-off = 计划闸门未开启
drill-has-no-channel = 此 harness 的设置中没有通知渠道；`dsh-watch setup` 可连接手机
drill-harness-refused-calls = harness 自己拒绝了每次调用，闸门无事可做
drill-no-tool-asks = harness 的默认预设中没有提问工具
drill-no-sub-agent-began = harness 的默认预设不会启动子代理
drill-loop-got-through =
    { $all } 次相同的调用执行了 { $ran } 次，因为{ $why }。
    请查看 `dsh-watch config` 中的 preset、enabled、loopEnabled、loopBlockAt 和 loopExclude。
drill-cost-got-through =
    计费 { $all } 的运行没有被拦停，因为{ $why }。
    请查看 `dsh-watch config` 中的 preset、enabled、costEnabled、costHardStop 和 costTurnBudget。
drill-gate-is-off = 设置关闭了该闸门
drill-gate-only-warns = 设置只警告，不拦停
drill-limits-are-wide = 设置允许这么多
drill-wake-up-got-no-answer = 有渠道没有及时应答。`dsh-watch notify test` 可查看是哪一个
drill-found-no-login = 插件无法从 harness 取得登录（connection.authenticatedUrl、webserver/entry-url），守护进程看不到任何提问
drill-found-no-link-why = 守护进程连不上 harness 的 API，看不到任何提问：{ $why }
drill-found-no-session-why = harness 无法启动演练会话：{ $why }
drill-turn-ended-after-steps = harness 在第 { $steps } 步自行结束了这一轮
drill-stood-still-after-steps = 运行停在第 { $steps } 步不动
drill-was-not-seen = 闸门没有从 harness 的事件中看到失控（session/event）
drill-denied-calls-ran = 被插件拒绝的调用仍然执行了（tools/pre-execute）
drill-held-run-went-on = 运行在拦停期间仍在继续（agent/pre-step）
drill-release-did-nothing = 运行被拦停，但放行后没有继续
drill-question-was-not-shown = 请求没有到达守护进程（user-questions/request）
drill-answer-was-lost = 请求已显示，但回答没有到达模型
drill-stop-left-agent = 停止后仍有代理在工作
drill-stop-left-job = 停止后仍有后台任务在运行
drill-change-was-not-asked-about = 改动未经批准就执行了（tools/pre-execute）
drill-harness-is-guarded = { $harness } 已受守护。
drill-harness-is-guarded-but-wakes-nobody =
    { $harness } 已受守护，但唤醒通知没有送达。
    请修复该渠道，然后再运行 `dsh-watch drill`。
drill-settings-let-runaway-through =
    在 { $harness } 上，当前设置会放过失控的运行。
    请在 config.toml 中修改，然后再运行 `dsh-watch drill`。
drill-harness-failed =
    { $harness } 未通过演练，失控的运行可能不会被拦住。
    请升级 dsh-watch、退回通过演练的 dsh 版本，或移除造成干扰的 harness 插件，然后再运行 `dsh-watch drill`。
drill-needs-plugin =
    演练需要 harness 已加载此版本的插件。
    请在 harness 所在的机器上运行 `dsh-watch plugin install`。
drill-was-cut-short =
    演练中断了，因为 harness、插件或守护进程已退出。
    请重新运行；`dsh-watch doctor` 可查看问题所在。
drill-failed-on-harness = { $harness } 的演练失败：{ $subjects }。
DRILL-FAILED-subjects = 演练失败（{ $subjects }）
subject-failed-its-drill-why = { $subject }未通过演练：{ $why }。`dsh-watch drill` 通过后此提示才会消失
no-drill-came-to-its-end = 此版本的 harness 上还没有一次演练能完成。请运行 `dsh-watch drill`
harness-lacks-method-loss = harness 没有 { $names } 方法，因此{ $loss }
without-it-no-turn-is-stopped = 只有插件能停止一轮
without-it-no-sub-agent-is-stopped = 只有插件能停止子代理
without-it-no-job-is-ended = 只有插件能结束后台任务
without-it-no-run-is-steered = 无法引导或恢复运行
without-it-nothing-is-answered = 无法从这里回答提问或批准
drill-text-held-by-gate = { $text }；拦停来自另一个闸门：{ $gate }
drill-of-no-gate = 未能测试任何闸门
drill-tried-no-gate-why = 演练未能测试任何闸门：{ $why }。`dsh-watch drill` 通过后此提示才会消失
drill-harness-started-no-session =
    无法在 { $harness } 上测试任何闸门。
    如果它自己的页面也无法新建会话，请先解决该问题；否则请升级 dsh-watch。然后再运行 `dsh-watch drill`。
drill-found-no-fault = 上一次演练没有发现此 harness 的问题
drill-has-not-run = 此版本的 harness 还没有演练过，我们的测试也未覆盖它。请运行 `dsh-watch drill`
