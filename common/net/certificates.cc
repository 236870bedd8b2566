#include "common/net/certificates.h"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <algorithm>
#include <utility>

#include "common/base/file.h"
#include "common/base/random.h"

namespace reckon {
namespace {

constexpr int kAuthorityDays = 3653;

using Bio = std::unique_ptr<BIO, decltype(&BIO_free)>;
using Certificate = std::unique_ptr<X509, decltype(&X509_free)>;
using Key = std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)>;
using Extensions = std::vector<std::pair<int, std::string>>;

Bio BioOf(const std::string& pem) {
  return {BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())), BIO_free};
}

Certificate ParseCertificate(const std::string& pem) {
  return {PEM_read_bio_X509(BioOf(pem).get(), nullptr, nullptr, nullptr), X509_free};
}

Key ParseKey(const std::string& pem) {
  // Without this, OpenSSL would ask the terminal for an encrypted key's password.
  const auto no_password = [](char*, int, int, void*) { return -1; };
  return {PEM_read_bio_PrivateKey(BioOf(pem).get(), nullptr, no_password, nullptr), EVP_PKEY_free};
}

std::string ContentOf(const Bio& bio) {
  char* data = nullptr;
  const auto size = BIO_get_mem_data(bio.get(), &data);
  return {data, static_cast<size_t>(size)};
}

// Gives it a new serial number and its time. That begins a day early, for clocks that are behind.
bool Date(X509* certificate, int days) {
  return ASN1_INTEGER_set_uint64(X509_get_serialNumber(certificate), Random<uint64_t>()) == 1 &&
         X509_time_adj_ex(X509_getm_notBefore(certificate), -1, 0, nullptr) != nullptr &&
         X509_time_adj_ex(X509_getm_notAfter(certificate), days, 0, nullptr) != nullptr;
}

std::string LastError() {
  const char* const cause = ERR_reason_error_string(ERR_get_error());
  return cause != nullptr ? cause : "OpenSSL gave no reason";
}

bool Describe(X509* certificate, X509* issuer, const std::string& name, int days,
              const Extensions& extensions) {
  bool ok = X509_set_version(certificate, X509_VERSION_3) == 1 && Date(certificate, days) &&
            X509_NAME_add_entry_by_txt(X509_get_subject_name(certificate), "CN", MBSTRING_UTF8,
                                       reinterpret_cast<const unsigned char*>(name.c_str()), -1, -1,
                                       0) == 1 &&
            X509_set_issuer_name(certificate, X509_get_subject_name(issuer)) == 1;
  X509V3_CTX context;
  X509V3_set_ctx(&context, issuer, certificate, nullptr, nullptr, 0);
  for (const auto& [id, value] : extensions) {
    const std::unique_ptr<X509_EXTENSION, decltype(&X509_EXTENSION_free)> extension(
        X509V3_EXT_conf_nid(nullptr, &context, id, value.c_str()), X509_EXTENSION_free);
    ok = ok && extension != nullptr && X509_add_ext(certificate, extension.get(), -1) == 1;
  }
  return ok;
}

// Self-signed if there is no authority.
absl::StatusOr<KeyPair> Create(const KeyPair* authority, const std::string& name, int days,
                               const Extensions& extensions) {
  const Key key(EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"), EVP_PKEY_free);
  const Certificate certificate(X509_new(), X509_free);
  const Certificate parent = ParseCertificate(authority != nullptr ? authority->certificate : "");
  const Key parent_key = ParseKey(authority != nullptr ? authority->private_key : "");
  X509* const issuer = authority != nullptr ? parent.get() : certificate.get();
  EVP_PKEY* const signer = authority != nullptr ? parent_key.get() : key.get();
  const Bio certificate_pem(BIO_new(BIO_s_mem()), BIO_free);
  const Bio key_pem(BIO_new(BIO_s_mem()), BIO_free);
  ERR_clear_error();
  if (key != nullptr && issuer != nullptr && X509_set_pubkey(certificate.get(), key.get()) == 1 &&
      Describe(certificate.get(), issuer, name, days, extensions) &&
      X509_sign(certificate.get(), signer, EVP_sha256()) > 0 &&
      PEM_write_bio_X509(certificate_pem.get(), certificate.get()) == 1 &&
      PEM_write_bio_PrivateKey(key_pem.get(), key.get(), nullptr, nullptr, 0, nullptr, nullptr) ==
          1) {
    return KeyPair{ContentOf(certificate_pem), ContentOf(key_pem)};
  }
  return Fail(Reason::kBadInput, "cannot make a certificate for {}: {}", name, LastError());
}

absl::StatusOr<std::string> Renew(const KeyPair& authority, const std::string& pem, int days) {
  const Certificate certificate = ParseCertificate(pem);
  const Key signer = ParseKey(authority.private_key);
  if (certificate == nullptr) return Fail(Reason::kBadInput, "it holds no PEM certificate");
  if (signer == nullptr || X509_verify(certificate.get(), signer.get()) != 1)
    return Fail(Reason::kBadInput, "it was not signed with the authority's key");
  const Bio renewed(BIO_new(BIO_s_mem()), BIO_free);
  ERR_clear_error();
  if (Date(certificate.get(), days) &&
      X509_sign(certificate.get(), signer.get(), EVP_sha256()) > 0 &&
      PEM_write_bio_X509(renewed.get(), certificate.get()) == 1) {
    return ContentOf(renewed);
  }
  return Fail(Reason::kBadInput, "cannot renew it: {}", LastError());
}

// When each certificate of the file expires. It gives the Unix epoch alone if there is none.
std::vector<absl::Time> ExpiriesIn(const std::filesystem::path& file) {
  const std::string pem = ReadSmallFile(file).value_or("");
  const Bio input = BioOf(pem);
  std::vector<absl::Time> expiries;
  while (const Certificate next{PEM_read_bio_X509(input.get(), nullptr, nullptr, nullptr),
                                X509_free}) {
    if (std::tm end{}; ASN1_TIME_to_tm(X509_get0_notAfter(next.get()), &end) == 1)
      expiries.push_back(absl::FromTM(end, absl::UTCTimeZone()));
  }
  ERR_clear_error();
  if (expiries.empty()) expiries.push_back(absl::UnixEpoch());
  return expiries;
}

std::string AlternativeName(const std::string& host) {
  in6_addr parsed;
  const bool numeric = inet_pton(AF_INET, host.c_str(), &parsed) == 1 ||
                       inet_pton(AF_INET6, host.c_str(), &parsed) == 1;
  return (numeric ? "IP:" : "DNS:") + host;
}

}  // namespace

absl::StatusOr<KeyPair> CreateAuthority(const std::string& name) {
  return Create(nullptr, name, kAuthorityDays,
                {{NID_basic_constraints, "critical,CA:TRUE,pathlen:0"},
                 {NID_key_usage, "critical,keyCertSign,cRLSign"},
                 {NID_subject_key_identifier, "hash"}});
}

absl::StatusOr<KeyPair> IssueCertificate(const KeyPair& authority, const std::string& name,
                                         const std::vector<std::string>& hosts) {
  Extensions extensions = {
      {NID_basic_constraints, "critical,CA:FALSE"},
      {NID_key_usage, "critical,digitalSignature"},
      {NID_ext_key_usage, hosts.empty() ? "clientAuth" : "clientAuth,serverAuth"},
      {NID_authority_key_identifier, "keyid"}};
  if (!hosts.empty()) {
    std::vector<std::string> names(hosts.size());
    std::ranges::transform(hosts, names.begin(), AlternativeName);
    extensions.emplace_back(NID_subject_alt_name, fmt::format("{}", fmt::join(names, ",")));
  }
  return Create(&authority, name, kCertificateDays, extensions);
}

absl::StatusOr<std::string> RenewCertificate(const KeyPair& authority,
                                             const std::string& certificate) {
  return Renew(authority, certificate, kCertificateDays);
}

absl::StatusOr<std::string> RenewAuthority(const KeyPair& authority) {
  return Renew(authority, authority.certificate, kAuthorityDays);
}

TlsExpiry ReadTlsExpiry(const TlsFiles& files) {
  return {std::ranges::min(ExpiriesIn(files.cert)), std::ranges::max(ExpiriesIn(files.ca))};
}

absl::StatusOr<TlsIdentity> LoadTlsIdentity(const TlsFiles& files) {
  TlsIdentity identity;
  ASSIGN_OR_RETURN(identity.trusted, ReadSmallFile(files.ca));
  ASSIGN_OR_RETURN(identity.own.certificate, ReadSmallFile(files.cert));
  ASSIGN_OR_RETURN(identity.own.private_key, ReadSmallFile(files.key));
  const auto blame = [](const std::filesystem::path& file, std::string_view fault) {
    ERR_clear_error();
    return Fail(Reason::kBadInput, "{} {}", file.string(), fault);
  };
  if (ParseCertificate(identity.trusted) == nullptr) {
    return blame(files.ca, "holds no PEM certificate");
  }
  const Certificate certificate = ParseCertificate(identity.own.certificate);
  if (certificate == nullptr) return blame(files.cert, "holds no PEM certificate");
  if (X509_cmp_current_time(X509_get0_notAfter(certificate.get())) < 0) {
    return blame(files.cert, "has expired");
  }
  const Key key = ParseKey(identity.own.private_key);
  if (key == nullptr) return blame(files.key, "holds no unencrypted PEM key");
  if (X509_check_private_key(certificate.get(), key.get()) != 1) {
    return blame(files.key, "is not the key of " + files.cert.string());
  }
  return identity;
}

}  // namespace reckon
