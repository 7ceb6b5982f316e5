# Turns the built-in gmond.conf into the packaged one.
s/user = nobody/user = ganglia/
s/# \(module { name = "extras_module" }\)/\1\
  module { name = "python_module"  params = "\/usr\/lib\/ganglia\/python_modules" }/
/gzip_output/a\
  # Only this machine and private networks may read.\
  acl {\
    default = deny\
    access { ip = 127.0.0.0  mask = 8  action = allow }\
    access { ip = 10.0.0.0  mask = 8  action = allow }\
    access { ip = 172.16.0.0  mask = 12  action = allow }\
    access { ip = 192.168.0.0  mask = 16  action = allow }\
  }
/^include/a\
include ("/etc/ganglia/conf.d/*.pyconf")
