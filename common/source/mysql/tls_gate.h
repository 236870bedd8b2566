#pragma once

#include "common/source/mysql/login.h"

namespace reckon::mysql {

// Steps in between a server's greeting and the login, for a server that offers no TLS.
//
// Left alone, libmariadb logs in to such a server even where TLS is required. Where TLS is only
// preferred, it goes on believing that the connection is secure, and gives caching_sha2_password
// the password in clear text. The only code of ours that it runs at that moment is an
// authentication plugin, so the gate is one. It sends no credentials, and the server then asks for
// the account's own plugin.
//
// Create it before mysql_real_connect(), on the thread that calls that.
class TlsGate {
 public:
  // Both must outlive it.
  TlsGate(MYSQL* handle, const Login& login);
  TlsGate(const TlsGate&) = delete;
  TlsGate& operator=(const TlsGate&) = delete;
  ~TlsGate();

  // Whether it ended the login, before anything was sent.
  bool has_refused() const { return has_refused_; }

  // For the plugin: returns whether the login may go on.
  bool Admit();

 private:
  MYSQL* const handle_;
  const Login& login_;
  bool has_refused_ = false;
};

}  // namespace reckon::mysql
