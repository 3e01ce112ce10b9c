#!/system/bin/sh
# A stand-in for Android's `cmd activity attach-agent PID LIBRARY=OPTIONS`. The process must be the stand-in
# for ART, reading the pipe /tmp/attach-PID, and it then loads the library itself, as the app's user.
if [ "$# $1 $2" != "4 activity attach-agent" ] || [ ! -p "/tmp/attach-$3" ]; then
    echo "Unknown process: $3" >&2
    exit 255
fi
echo "$4" >"/tmp/attach-$3"
