### The output of the commands.

n-requests = { $count } 个请求
n-questions = { $count } 个问题
n-checks = { $count } 项检查
no-sessions-yet-sentence = 暂无会话。
n-channels = { $count } 个渠道
