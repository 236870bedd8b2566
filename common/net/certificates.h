#pragma once

#include <absl/time/time.h>

#include <memory>
#include <string>
#include <vector>

#include "common/base/status.h"
#include "common/net/address.h"

namespace reckon {

inline constexpr int kCertificateDays = 1826;

// In PEM form.
struct KeyPair {
  std::string certificate;
  std::string private_key;
};

// A self-signed P-256 authority, valid for ten years.
absl::StatusOr<KeyPair> CreateAuthority(const std::string& name);

// A client certificate, valid for five years. With `hosts`, names or IP addresses, it is a server's
// as well.
absl::StatusOr<KeyPair> IssueCertificate(const KeyPair& authority, const std::string& name,
                                         const std::vector<std::string>& hosts);

// A new certificate with the name, the hosts and the key of one that this authority issued. The key
// stays so that whoever reads the two files while one is replaced still finds a pair.
absl::StatusOr<std::string> RenewCertificate(const KeyPair& authority,
                                             const std::string& certificate);

// The same for the authority itself. Certificates that either of the two has issued are valid under
// both.
absl::StatusOr<std::string> RenewAuthority(const KeyPair& authority);

struct TlsIdentity {
  std::string trusted;
  KeyPair own;
};

// Names the file that is wrong, which gRPC would not: unreadable, expired, or not the key's.
absl::StatusOr<TlsIdentity> LoadTlsIdentity(const TlsFiles& files);

// A time is the Unix epoch if its file holds no certificate that can be read.
struct TlsExpiry {
  // The earliest in its chain.
  absl::Time certificate;
  // The latest of those that are trusted, since a bundle keeps an old one while it is replaced.
  absl::Time authority;
};

TlsExpiry ReadTlsExpiry(const TlsFiles& files);

}  // namespace reckon
