#include "common/source/mysql/tls_gate.h"

#include <mysql/plugin_auth.h>

namespace reckon::mysql {
namespace {

constexpr const char* kPluginName = "reckon_tls_gate";

// The library passes a plugin nothing of its caller's.
thread_local TlsGate* current_gate = nullptr;

int Authenticate(MYSQL_PLUGIN_VIO* io, MYSQL* /*handle*/) {
  if (current_gate == nullptr || !current_gate->Admit()) return CR_ERROR;
  // The first write starts TLS, and then sends the user's name.
  return io->write_packet(io, nullptr, 0) == 0 ? CR_OK : CR_ERROR;
}

// As in <mysql/client_plugin.h>, which needs a header that Debian does not ship.
constexpr int kAuthenticationType = 2;
constexpr unsigned kAuthenticationInterface = 0x0100;
struct AuthenticationPlugin {
  st_mysql_client_plugin header;
  int (*authenticate)(MYSQL_PLUGIN_VIO*, MYSQL*);
};

void RegisterPlugin(MYSQL* handle) {
  static AuthenticationPlugin plugin = {{.type = kAuthenticationType,
                                         .interface_version = kAuthenticationInterface,
                                         .name = kPluginName},
                                        Authenticate};
  [[maybe_unused]] static const auto* const registered =
      mysql_client_register_plugin(handle, &plugin.header);
}

void AllowPlugins(MYSQL* handle, const std::string& names) {
  mysql_optionsv(handle, MARIADB_OPT_RESTRICTED_AUTH, names.empty() ? nullptr : names.c_str());
}

}  // namespace

TlsGate::TlsGate(MYSQL* handle, const Login& login) : handle_(handle), login_(login) {
  if (login.ssl_mode == SslMode::kDisabled) {
    AllowPlugins(handle, login.option("restricted-auth"));
    return;
  }
  RegisterPlugin(handle);
  current_gate = this;
  mysql_optionsv(handle, MYSQL_DEFAULT_AUTH, kPluginName);
  // A greeting that denies knowing of plugins would otherwise get past the gate.
  AllowPlugins(handle, kPluginName);
}

TlsGate::~TlsGate() { current_gate = nullptr; }

bool TlsGate::Admit() {
  AllowPlugins(handle_, login_.option("restricted-auth"));
  if ((handle_->server_capabilities & CLIENT_SSL) != 0) return true;
  // A server that is known by its certificate's fingerprint must show one.
  const bool is_pinned =
      !(login_.option("ssl-fp") + login_.option("ssl-fp-list") + login_.option("ssl-fplist"))
           .empty();
  has_refused_ = login_.ssl_mode >= SslMode::kRequired || is_pinned;
  // Any of these would make the library take the connection for a secure one.
  for (const mysql_option option : {MYSQL_OPT_SSL_CA, MYSQL_OPT_SSL_CAPATH, MYSQL_OPT_SSL_CERT,
                                    MYSQL_OPT_SSL_KEY, MYSQL_OPT_SSL_CIPHER})
    mysql_optionsv(handle_, option, nullptr);
  const my_bool off = 0;
  mysql_optionsv(handle_, MYSQL_OPT_SSL_ENFORCE, &off);
  return !has_refused_;
}

}  // namespace reckon::mysql
