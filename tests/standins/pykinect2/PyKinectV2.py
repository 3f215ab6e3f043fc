import numpy.distutils.system_info as sysinfo
from comtypes import _check_version

assert 64 + sysinfo.platform_bits // 4 == 72, "80"
_check_version("")

FrameSourceTypes_Body = 32
