### The link to a harness, and its faults.

no-harness-answers =
    { $at } 没有 harness 响应（{ $cause }）。
    请启动 `dsh web`（或 `npx @deepseek-ai/dsh web`），或用 --url 传入它打印的 URL。
it-stays-silent = 它一直没有回应
secure-connection-to-at-failed =
    与 { $at } 的安全连接失败（{ $cause }）。
    请检查协议和证书；可用 SSL_CERT_FILE 指定自己的 CA。
harness-at-refused-token =
    { $at } 的 harness 拒绝了令牌；它每次启动都会生成新令牌。
    请运行 `dsh-watch login`，并粘贴正在运行的 `dsh web` 打印的 URL。
not-logged-in-to-harness =
    尚未登录 { $at } 的 harness，或登录已过期。
    请运行 `dsh-watch login`，并粘贴正在运行的 `dsh web` 打印的 URL。
harness-at-does-not-trust =
    { $at } 的 harness 不信任该主机名。
    请通过 127.0.0.1 访问；若在远端，请用 `ssh -L`。
proxy-before-at-asks-for-password =
    { $at } 前面的代理要求密码，或拒绝了密码。
    请写在 URL 中：https://user:password@host/…
at-does-not-answer-like-dsh-harness =
    { $at } 的响应不像 dsh harness（{ $what }）。
    请核对 `dsh web` 打印的地址和端口。若无误，请升级 dsh-watch：它支持 dsh 0.1.0、0.1.5 和 0.2 的协议。
harness-has-no-method =
    harness 没有这个方法（{ $method }）。
    请升级 dsh-watch：这个版本的 dsh 可能给它改了名。在此之前，请在 harness 的网页上完成此操作。
harness-takes-no-steer =
    harness 现在不接受对该代理的插话。
    加上 --queue 可让消息等到下一轮。
harness-refused-message-code = harness 拒绝了：{ $message }（{ $code }）
that-request-is-settled-already = 该请求已经处理过了
it-does-not-take-that-as-answer = 它不接受这样的回答
harness-sent-more-than-limit-mib = harness 一次发来的数据超过了 { $limit } MiB 的上限
harness-fell-silent = harness 没有了动静
this-process-or-its-machine-slept = 本进程或本机曾经休眠
connection-was-closed = 连接已关闭
harness-ended-stream = harness 结束了数据流
this-wire-has-no-such-command = 此协议没有这条命令
its-copy-cant-be-written-error = 无法写入它的副本（{ $error }）
connection-to-plugin-changed = 与插件的连接发生了变化
session-is-not-loaded = 该会话未加载；请改用插话
you-stopped-it = 你停止了它
no-greeting-on-its-socket = 它的套接字没有发来问候
it-has-none-of-known-methods = 它没有任何已知的方法和套接字
its-reply-is-not-text = 它的回复不是文本
its-reply-to-method-is-unreadable = 无法读取它对 { $method } 的回复
ssh-cant-be-run =
    无法运行 `ssh`。
    请安装 OpenSSH 客户端，或把它加入 PATH。
no-socket-can-be-made-for-ssh =
    无法为 SSH 创建套接字（{ $error }）。
    请把 TMPDIR 设为较短的路径。
host-gives-no-answer-over-ssh =
    { $host } 没有通过 SSH 回应。
    请确认 `ssh { $host } true` 无需任何输入即可运行。
ssh-link-to-host-has-ended = 与 { $host } 的 SSH 连接已结束
version-mismatch-plugin-on-host =
    版本不匹配：{ $host } 上的插件太旧，不支持 SSH。
    请升级 { $host } 上的 dsh-watch，并在那里运行 `dsh-watch plugin install`。
version-mismatch-dsh-watch-on-host =
    版本不匹配：{ $host } 上的 dsh-watch 比本机的新。
    请升级本机的 dsh-watch。
version-mismatch-answer-of-dsh-watch =
    版本不匹配：无法读取 { $host } 上 dsh-watch 的回答。
    请在两台机器上安装同一个版本。
dsh-watch-plugin-is-not-installed =
    { $host } 上没有安装 dsh-watch 插件。
    请登录 { $host }，运行 `dsh-watch setup` 或 `dsh-watch plugin install`。若它的 harness 另有 DSH_HOME，请在 [harnesses.NAME] 下用 dshHome 指明。
dsh-watch-on-host =
    { $host } 上的 dsh-watch 已被移动或删除。
    请安装它，并在那里运行 `dsh-watch plugin install`。
host-key-of-has-changed =
    { $host } 的主机密钥已改变。
    请运行 `ssh { $host }` 查看 ssh 的建议。
host-key-of-is-unknown =
    { $host } 的主机密钥未知。
    请先运行一次 `ssh { $host }`，核对并接受密钥。
host-has-taken-no-key =
    { $host } 没有接受任何密钥，而 dsh-watch 无法输入密码或口令（{ $last }）。
    请使用 `ssh-copy-id { $host }` 或 `ssh-add`，或用 ControlMaster 保持一个登录。
ssh-to-host-failed =
    ssh 连接 { $host } 失败：{ $last }。
    请确认 `ssh { $host } true` 可以运行。
it-gave-no-reason = 它没有给出原因
on-host-why = 在 { $host } 上，{ $why }
session-id-cant-be-read-why = 无法读取会话 { $id }：{ $why }
there-is-no-session-id =
    没有会话 `{ $id }`。
    `dsh-watch list` 会列出现有的会话。
wanted-matches-count-sessions =
    `{ $wanted }` 匹配 { $count } 个会话，例如 { $examples }。
    请给出更长的 id。
login-is-not-saved-error = 登录信息未保存：{ $error }
that-is-not-harness-url =
    这不是 harness 的 URL。
    请传入 `dsh web` 打印的那一行，如 http://127.0.0.1:3080/?token=…
