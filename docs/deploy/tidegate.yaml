# The settings of tidegate.service. Paths count from /var/lib/tidegate, the only lasting folder it may write to.
# Set token-file before you listen beyond loopback.
http: 127.0.0.1:7070
tcp: "off"
sink: http://127.0.0.1:9000/job
deadline: 1s
