#include "common/source/mysql/login.h"

#include <algorithm>
#include <array>

#include "common/base/file.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/source/mysql/connection.h"
#include "common/source/mysql/socket_waits.h"
#include "common/source/mysql/tls_gate.h"

namespace reckon::mysql {
namespace {

constexpr unsigned kConnectSeconds = 10;

// From 3.4 on, the library checks the authority only if it also checks the host name.
constexpr bool kCanCheckAuthorityAlone = MARIADB_PACKAGE_VERSION_ID < 30400;
// From 3.4 on, it checks no host name on 127.0.0.1 and ::1, and only an authority that it is given.
constexpr bool kChecksLoopbackAddresses = MARIADB_PACKAGE_VERSION_ID < 30400;

// The options that go to the library as they are.
constexpr auto kTextOptions = std::to_array<std::pair<const char*, mysql_option>>({
    {"bind-address", MYSQL_OPT_BIND},
    {"init-command", MYSQL_INIT_COMMAND},
    {"plugin-dir", MYSQL_PLUGIN_DIR},
    {"server-public-key", MYSQL_SERVER_PUBLIC_KEY},
    {"server-public-key-path", MYSQL_SERVER_PUBLIC_KEY},
    {"ssl-ca", MYSQL_OPT_SSL_CA},
    {"ssl-capath", MYSQL_OPT_SSL_CAPATH},
    {"ssl-cert", MYSQL_OPT_SSL_CERT},
    {"ssl-cipher", MYSQL_OPT_SSL_CIPHER},
    {"ssl-crl", MYSQL_OPT_SSL_CRL},
    {"ssl-crlpath", MYSQL_OPT_SSL_CRLPATH},
    {"ssl-fp", MARIADB_OPT_TLS_PEER_FP},
    {"ssl-fp-list", MARIADB_OPT_TLS_PEER_FP_LIST},
    {"ssl-fplist", MARIADB_OPT_TLS_PEER_FP_LIST},
    {"ssl-key", MYSQL_OPT_SSL_KEY},
    {"ssl-passphrase", MARIADB_OPT_TLS_PASSPHRASE},
    {"tls-version", MARIADB_OPT_TLS_VERSION},
});

bool IsOn(const std::string& value) {
  const std::string word = FoldCase(value);
  return !word.empty() && word != "0" && word != "off" && word != "false";
}

bool HasAuthority(const Login& login) {
  return !login.option("ssl-ca").empty() || !login.option("ssl-capath").empty();
}

absl::StatusOr<SslMode> ParseSslMode(const std::string& text) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"disabled", "preferred", "required", "verify_ca", "verify_identity"});
  const auto* const found = std::ranges::find(kNames, FoldCase(text));
  if (found != kNames.end()) return static_cast<SslMode>(found - kNames.begin());
  return Fail(Reason::kBadInput,
              "ssl-mode is DISABLED, PREFERRED, REQUIRED, VERIFY_CA or VERIFY_IDENTITY");
}

// For a URL with no ssl-mode. MariaDB's clients lack that option, and have the others instead.
absl::StatusOr<SslMode> SslModeOfFiles(const Login& login) {
  if (login.options.contains("ssl-mode")) return ParseSslMode(login.option("ssl-mode"));
  if (login.options.contains("ssl") && !IsOn(login.option("ssl"))) return SslMode::kDisabled;
  if (IsOn(login.option("ssl-verify-server-cert")) || IsOn(login.option("ssl-verify-peer")))
    return SslMode::kVerifyIdentity;
  if (HasAuthority(login)) return SslMode::kVerifyCa;
  if (IsOn(login.option("ssl-enforce"))) return SslMode::kRequired;
  // Nobody can listen in on a unix socket.
  const bool wanted =
      login.over_tcp || login.options.contains("ssl") || login.options.contains("ssl-cert");
  return wanted ? SslMode::kPreferred : SslMode::kDisabled;
}

absl::Status ResolveTls(const Url& url, Login& login) {
  const bool names_authority = url.options.contains("ssl-ca");
  if (url.options.contains("ssl-mode")) {
    ASSIGN_OR_RETURN(login.ssl_mode, ParseSslMode(url.option("ssl-mode")));
    if (login.ssl_mode < SslMode::kVerifyCa && !names_authority) {
      for (const char* name : {"ssl-ca", "ssl-capath"}) login.options.erase(name);
    }
  } else {
    ASSIGN_OR_RETURN(login.ssl_mode, SslModeOfFiles(login));
    if (url.options.contains("ssl-cert"))
      login.ssl_mode = std::max(login.ssl_mode, SslMode::kPreferred);
    if (names_authority) login.ssl_mode = std::max(login.ssl_mode, SslMode::kVerifyCa);
  }
  // The files may not add to whom the URL trusts.
  if (names_authority) login.options.erase("ssl-capath");
  if (login.ssl_mode == SslMode::kDisabled)
    std::erase_if(login.options, [](const auto& each) { return each.first.starts_with("ssl-"); });
  // The library's own messages do not name the file.
  for (const char* name : {"ssl-ca", "ssl-cert", "ssl-key"}) {
    if (!login.option(name).empty())
      RETURN_IF_ERROR(Within(name, ReadSmallFile(login.option(name)).status()));
  }
  return absl::OkStatus();
}

absl::Status ResolveAddress(const Url& url, Login& login) {
  const bool names_socket = url.options.contains("socket");
  if (!url.host.empty() || names_socket) login.options["host"] = url.host;
  const std::string host = login.option("host");
  const bool is_local = host.empty() || host == "localhost";
  const bool wants_tcp = url.port != 0 || FoldCase(login.option("protocol")) == "tcp";
  login.over_tcp = !is_local || (wants_tcp && !names_socket);
  login.port = url.port;
  if (url.port != 0 || login.option("port").empty()) return absl::OkStatus();
  const std::optional<uint16_t> port = ParseWhole<uint16_t>(login.option("port"));
  if (!port) return Fail(Reason::kBadInput, "the port in a MySQL option file is not valid");
  login.port = *port;
  return absl::OkStatus();
}

// A loopback address may be the near end of a tunnel, so a check that was asked for is never
// dropped.
absl::Status RefuseUncheckableHost(const Login& login) {
  const std::string host = login.option("host");
  const bool needs_name = login.ssl_mode == SslMode::kVerifyIdentity ||
                          (login.ssl_mode == SslMode::kVerifyCa && !HasAuthority(login));
  if (kChecksLoopbackAddresses || !needs_name || (host != "127.0.0.1" && host != "::1"))
    return absl::OkStatus();
  return Fail(Reason::kBadInput,
              "this libmariadb cannot check that a TLS certificate names {}; use a host name such "
              "as localhost with a port, or ssl-mode=VERIFY_CA with ssl-ca",
              host);
}

void SetOptions(MYSQL* handle, const Login& login) {
  const unsigned off = 0;
  const unsigned seconds =
      std::max(kConnectSeconds, ParseWhole<unsigned>(login.option("connect-timeout")).value_or(0));
  const unsigned protocol = login.over_tcp ? MYSQL_PROTOCOL_TCP : MYSQL_PROTOCOL_SOCKET;
  mysql_optionsv(handle, MYSQL_OPT_LOCAL_INFILE, &off);
  mysql_optionsv(handle, MYSQL_OPT_CONNECT_TIMEOUT, &seconds);
  mysql_optionsv(handle, MYSQL_OPT_PROTOCOL, &protocol);
  mysql_optionsv(handle, MYSQL_SET_CHARSET_NAME, "utf8mb4");
  mysql_optionsv(handle, MYSQL_OPT_CONNECT_ATTR_ADD, "program_name", "reckon");
  if (IsOn(login.option("compress"))) mysql_optionsv(handle, MYSQL_OPT_COMPRESS, nullptr);
  for (const auto& [name, option] : kTextOptions) {
    if (!login.option(name).empty()) mysql_optionsv(handle, option, login.option(name).c_str());
  }
  // Given an authority, the library checks that anyway. With none it trusts the system's, which
  // vouch for anybody's own name, so the name must be checked too.
  const bool checks_name =
      login.ssl_mode == SslMode::kVerifyIdentity ||
      (login.ssl_mode == SslMode::kVerifyCa && !(HasAuthority(login) && kCanCheckAuthorityAlone));
  const auto verify = static_cast<my_bool>(checks_name);
  const auto use_tls = static_cast<my_bool>(login.ssl_mode != SslMode::kDisabled);
  mysql_optionsv(handle, MYSQL_OPT_SSL_VERIFY_SERVER_CERT, &verify);
  mysql_optionsv(handle, MYSQL_OPT_SSL_ENFORCE, &use_tls);
}

const char* OrNull(const std::string& text) { return text.empty() ? nullptr : text.c_str(); }

}  // namespace

absl::StatusOr<Login> Login::Resolve(const Url& url, Options from_files) {
  Login login{.database = url.database, .options = std::move(from_files)};
  for (const auto& [name, value] : url.options) login.options[name] = value;
  ASSIGN_OR_RETURN(const std::string password,
                   url.password_file.empty() ? url.password : ReadSecret(url.password_file));
  if (!url.user.empty()) login.options["user"] = url.user;
  if (!password.empty()) login.options["password"] = password;
  RETURN_IF_ERROR(ResolveAddress(url, login));
  RETURN_IF_ERROR(ResolveTls(url, login));
  RETURN_IF_ERROR(RefuseUncheckableHost(login));
  return login;
}

absl::StatusOr<Handle> LogIn(const Login& login) {
  [[maybe_unused]] static const int library = mysql_library_init(0, nullptr, nullptr);
  Handle handle(mysql_init(nullptr), mysql_close);
  SetOptions(handle.get(), login);
  BoundWaits(handle.get());
  TlsGate gate(handle.get(), login);
  if (mysql_real_connect(handle.get(), OrNull(login.option("host")), OrNull(login.option("user")),
                         OrNull(login.option("password")), login.database.c_str(), login.port,
                         OrNull(login.option("socket")), CLIENT_FOUND_ROWS) != nullptr)
    return handle;
  if (gate.has_refused()) return Fail(Reason::kAccessDenied, "MySQL: the server offers no TLS");
  return FailureOf(mysql_errno(handle.get()), mysql_error(handle.get()));
}

}  // namespace reckon::mysql
