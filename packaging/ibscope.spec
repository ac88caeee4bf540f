# packaging/assemble defines staged, release_version and glibc.

# The files go in as they were staged, in a form that RHEL 8's rpm reads.
%global __os_install_post %{nil}
%global _binary_payload w6.gzdio
%global _build_id_links none
%global _build_name_fmt %%{NAME}-%%{VERSION}-%%{RELEASE}.%%{ARCH}.rpm
%global _buildhost localhost
%global clamp_mtime_to_source_date_epoch 1
%global debug_package %{nil}
%global use_source_date_epoch_as_buildtime 1

Name: ibscope
Version: %{release_version}
Release: 1
Summary: Tells an InfiniBand or RoCE operator why RDMA is slow
License: MIT OR Apache-2.0
AutoReqProv: no
Requires: glibc >= %{glibc}
Recommends: libibumad
Recommends: libibverbs-utils

%description
ibscope follows the data from queue pairs and interrupts through PCIe to the
switch ports, and answers with ranked findings: what is wrong, the evidence,
what it costs, and the fix.

%install
cp -a '%{staged}' '%{buildroot}/'

# The daemon is never enabled here: a fabric needs one, not one on every host.
# The subnet manager is not restarted either, since hosts would have to join their groups again.
%post
if [ -d /run/systemd/system ]; then
    systemctl daemon-reload || :
    systemctl try-restart ibscope.service || :
fi

%preun
if [ "$1" = 0 ] && [ -d /run/systemd/system ]; then
    systemctl disable --now ibscope.service ibscope-sm.service || :
fi

%postun
if [ "$1" = 0 ] && [ -d /run/systemd/system ]; then
    systemctl daemon-reload || :
fi

%files
%defattr(-, root, root)
/usr/bin/ibscope
/usr/lib/systemd/system/ibscope*.service
/usr/share/ibscope
/usr/share/bash-completion/completions/ibscope
/usr/share/fish/vendor_completions.d/ibscope.fish
/usr/share/zsh/site-functions/_ibscope
%doc /usr/share/doc/ibscope
%doc /usr/share/man/man1/ibscope*
