// Renewing a fleet's certificates.

#include <absl/time/clock.h>
#include <fmt/format.h>

#include <algorithm>

#include "client/init/fleet_folder.h"
#include "client/init/init.h"
#include "common/base/file.h"
#include "common/base/text.h"

namespace reckon {
namespace {

// Adds the renewed certificate of one holder. `authority_pem` takes the place of the authority's
// own certificate, in a file that may trust others too.
absl::Status RenewHolder(const std::filesystem::path& holder, const KeyPair& authority,
                         const std::string& authority_pem, Files& files) {
  const TlsFiles paths = TlsFiles::In(holder);
  const TlsFiles within = TlsFiles::In(holder.filename());
  ASSIGN_OR_RETURN(const std::string certificate, ReadSmallFile(paths.cert));
  ASSIGN_OR_RETURN(std::string renewed,
                   Within(paths.cert.string(), RenewCertificate(authority, certificate)));
  files.emplace_back(within.cert, std::move(renewed));
  if (authority_pem == authority.certificate) return absl::OkStatus();
  ASSIGN_OR_RETURN(std::string trusted, ReadSmallFile(paths.ca));
  const size_t old = std::min(trusted.find(authority.certificate), trusted.size());
  files.emplace_back(within.ca, trusted.replace(old, authority.certificate.size(), authority_pem));
  return absl::OkStatus();
}

}  // namespace

absl::Status RenewCertificates(const std::filesystem::path& folder) {
  ASSIGN_OR_RETURN(const KeyPair authority, ReadAuthority(folder));
  // A certificate is of no use past its authority's end.
  const bool authority_is_due = ReadTlsExpiry({.ca = folder / kAuthorityCertificate}).authority <
                                absl::Now() + absl::Hours(24 * kCertificateDays);
  ASSIGN_OR_RETURN(const std::string authority_pem,
                   authority_is_due ? RenewAuthority(authority) : authority.certificate);
  Files files;
  std::vector<std::filesystem::path> holders = ListFolder(folder);
  std::ranges::sort(holders);
  for (const std::filesystem::path& holder : holders) {
    if (std::error_code unknown; std::filesystem::exists(TlsFiles::In(holder).cert, unknown))
      RETURN_IF_ERROR(RenewHolder(holder, authority, authority_pem, files));
  }
  if (files.empty())
    return Fail(Reason::kBadInput, "{} holds no folder with a certificate", folder.string());
  // It comes last, so that a run that is cut short can be repeated.
  if (authority_is_due) files.emplace_back(kAuthorityCertificate, authority_pem);
  RETURN_IF_ERROR(ReplaceFiles(folder, files));
  fmt::print("Renewed these. Copy each to its machine, in any order; no daemon needs a restart.\n");
  for (const auto& [path, content] : files) fmt::print("  {}\n", Inert((folder / path).string()));
  return absl::OkStatus();
}

}  // namespace reckon
