# shellcheck shell=dash
# Eight threads make 2,000 events between them on each CPU.
collect record -o command.data -e syscalls:sys_enter_getppid collect-stress grow -n 2000 -t 8 --ms 0
collect record -o all.data -e syscalls:sys_enter_getppid -z -a collect-stress grow -n 2000 -t 8 --ms 0
