#include "server/jobs/peers.h"

#include <absl/time/clock.h>
#include <grpcpp/grpcpp.h>

#include <functional>
#include <optional>

#include "common/base/clock.h"
#include "common/base/workers.h"
#include "common/net/certificates.h"
#include "common/source/table_name.h"
#include "reckon/v1/admin.grpc.pb.h"
#include "reckon/v1/peer.grpc.pb.h"

namespace reckon {
namespace {

class PeerChannel final : public Channel {
 public:
  PeerChannel(const std::shared_ptr<grpc::Channel>& channel, Address address,
              const std::stop_token& stop)
      : address_(std::move(address)),
        cancel_(stop, [this] { context_.TryCancel(); }),
        stream_(v1::PeerService::NewStub(channel)->Exchange(&context_)) {}

  ~PeerChannel() override {
    context_.TryCancel();
    End().IgnoreError();
  }

  absl::Status Send(const v1::ExchangeRequest& request) override {
    if (!opened_) opened_ = SteadyNow();
    // If this fails, the next read says why: the peer may have sent its reason first.
    if (!ended_) stream_->Write(request);
    return absl::OkStatus();
  }

  absl::StatusOr<v1::ExchangeResponse> Receive() override {
    if (!round_trip_ && opened_) {
      // The peer sends its metadata before it does any work.
      stream_->WaitForInitialMetadata();
      round_trip_ = SteadyNow() - *opened_;
    }
    if (v1::ExchangeResponse frame; !ended_ && stream_->Read(&frame)) return frame;
    return End();
  }

  bool is_metered() const override { return true; }
  absl::Duration round_trip() const override { return round_trip_.value_or(absl::ZeroDuration()); }

 private:
  // Finishes the stream. The result is always a failure, since only the caller may end an exchange.
  absl::Status End() {
    if (!ended_) {
      ended_ = FromGrpc(stream_->Finish(), address_);
      ended_->Update(Fail(Reason::kPeerUnavailable, "{} ended the exchange", address_.text()));
    }
    return *ended_;
  }

  Address address_;
  grpc::ClientContext context_;
  std::stop_callback<std::function<void()>> cancel_;
  std::unique_ptr<grpc::ClientReaderWriter<v1::ExchangeRequest, v1::ExchangeResponse>> stream_;
  std::optional<absl::Time> opened_;
  std::optional<absl::Duration> round_trip_;
  std::optional<absl::Status> ended_;
};

// Makes a call that has one request and one response.
template <typename Stub, typename Request, typename Response>
absl::StatusOr<Response> Ask(const std::shared_ptr<grpc::Channel>& channel, const Address& address,
                             grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&,
                                                          Response*),
                             const Request& request, const std::stop_token& stop,
                             absl::Duration timeout = absl::InfiniteDuration()) {
  grpc::ClientContext context;
  context.set_deadline(absl::ToChronoTime(absl::Now() + timeout));
  const std::stop_callback cancel(stop, [&context] { context.TryCancel(); });
  Response response;
  RETURN_IF_ERROR(FromGrpc((Stub(channel).*method)(&context, request, &response), address));
  return response;
}

}  // namespace

absl::StatusOr<std::vector<Address>> Peers::AddressesOf(const std::string& peer) const {
  const Config& config = node_.config();
  if (const auto found = config.peers.find(peer); found != config.peers.end()) return found->second;
  return Fail(Reason::kPeerUnavailable, "node {} no longer has the peer {}", config.node, peer);
}

absl::StatusOr<std::shared_ptr<grpc::Channel>> Peers::ChannelTo(const Address& address) {
  const std::optional<TlsFiles>& tls = node_.config().tls;
  absl::MutexLock lock(&mutex_);
  if (tls) {
    std::error_code ignored;
    const auto changed =
        std::max(last_write_time(tls->cert, ignored), last_write_time(tls->ca, ignored));
    // Certificates that are half replaced do not load, and the old channels then stay.
    if (changed != certificates_changed_ && LoadTlsIdentity(*tls).ok()) {
      certificates_changed_ = changed;
      channels_.clear();
    }
  }
  std::shared_ptr<grpc::Channel>& channel = channels_[address.text()];
  // A channel that has failed refuses calls until its back-off ends, though the peer may be back.
  if (channel == nullptr || channel->GetState(false) == GRPC_CHANNEL_TRANSIENT_FAILURE) {
    ASSIGN_OR_RETURN(channel, Dial(address, tls));
  }
  return channel;
}

absl::StatusOr<Side> Peers::OpenSide(const std::string& peer, const std::stop_token& stop) {
  ASSIGN_OR_RETURN(const std::vector<Address> addresses, AddressesOf(peer));
  std::vector<Shard> shards;
  for (const Address& address : addresses) {
    ASSIGN_OR_RETURN(const auto channel, ChannelTo(address));
    shards.emplace_back(addresses.size() == 1 ? peer : fmt::format("{}[{}]", peer, shards.size()),
                        std::make_unique<PeerChannel>(channel, address, stop));
  }
  return Side(std::move(shards));
}

absl::StatusOr<v1::ListTablesResponse> Peers::ListTables(const std::string& peer,
                                                         const std::string& dataset,
                                                         const std::stop_token& stop) {
  v1::ListTablesRequest request;
  request.set_dataset(dataset);
  v1::ListTablesResponse whole;
  whole.set_is_file(true);
  ASSIGN_OR_RETURN(const std::vector<Address> addresses, AddressesOf(peer));
  for (const Address& address : addresses) {
    ASSIGN_OR_RETURN(const auto channel, ChannelTo(address));
    ASSIGN_OR_RETURN(const v1::ListTablesResponse shard,
                     Ask(channel, address, &v1::PeerService::Stub::ListTables, request, stop));
    whole.mutable_tables()->MergeFrom(shard.tables());
    whole.set_is_file(whole.is_file() && shard.is_file());
  }
  return whole;
}

absl::StatusOr<v1::Catalog> Peers::ReadCatalog(const std::string& peer,
                                               const v1::ReadCatalogRequest& request,
                                               const std::stop_token& stop) {
  // Some million definitions.
  constexpr size_t kMaxBytes = 256 << 20;
  ASSIGN_OR_RETURN(const std::vector<Address> addresses, AddressesOf(peer));
  if (addresses.size() > 1)
    return Fail(Reason::kBadInput, "each of its shards has a catalog of its own; name one shard");
  ASSIGN_OR_RETURN(const auto channel, ChannelTo(addresses.front()));
  grpc::ClientContext context;
  const std::stop_callback cancel(stop, [&context] { context.TryCancel(); });
  v1::PeerService::Stub stub(channel);
  const auto stream = stub.ReadCatalog(&context, request);
  std::string bytes;
  for (v1::ReadCatalogResponse part; stream->Read(&part);) {
    if (bytes.size() <= kMaxBytes) bytes += part.data();
    if (bytes.size() > kMaxBytes) context.TryCancel();
  }
  const absl::Status ended = FromGrpc(stream->Finish(), addresses.front());
  if (bytes.size() > kMaxBytes) return Fail(Reason::kLimitExceeded, "its catalog is too large");
  RETURN_IF_ERROR(ended);
  v1::Catalog catalog;
  if (!catalog.ParseFromString(bytes))
    return Fail(Reason::kProtocolError, "its catalog is damaged");
  return catalog;
}

absl::Status Peers::Deliver(const std::string& peer, const v1::DeliverResultsRequest& results,
                            const std::stop_token& stop) {
  // The job's end waits for this, and the peer only has to write one small file.
  constexpr absl::Duration kTimeout = absl::Seconds(5);
  ASSIGN_OR_RETURN(const std::vector<Address> addresses, AddressesOf(peer));
  for (const Address& address : addresses) {
    ASSIGN_OR_RETURN(const auto channel, ChannelTo(address));
    RETURN_IF_ERROR(
        Ask(channel, address, &v1::AdminService::Stub::DeliverResults, results, stop, kTimeout)
            .status());
  }
  return absl::OkStatus();
}

absl::StatusOr<bool> Peers::Includes(const std::string& peer, uint64_t instance,
                                     const std::stop_token& stop) {
  ASSIGN_OR_RETURN(const std::vector<Address> addresses, AddressesOf(peer));
  std::vector<absl::StatusOr<uint64_t>> answers(addresses.size());
  InParallel(addresses.size(), addresses.size(),
             [&](size_t i) { answers[i] = InstanceAt(addresses[i], stop); });
  absl::Status failure;
  for (size_t i = 0; i < answers.size(); ++i) {
    if (answers[i].ok() && *answers[i] == instance) return true;
    failure.Update(Within(fmt::format("{}[{}]", peer, i), answers[i].status()));
  }
  RETURN_IF_ERROR(failure);
  return false;
}

absl::StatusOr<uint64_t> Peers::InstanceAt(const Address& address, const std::stop_token& stop) {
  if (absl::MutexLock lock(&mutex_); instances_.contains(address.text()))
    return instances_[address.text()];
  ASSIGN_OR_RETURN(const auto channel, ChannelTo(address));
  ASSIGN_OR_RETURN(const v1::IdentifyResponse response,
                   Ask(channel, address, &v1::AdminService::Stub::Identify, {}, stop));
  absl::MutexLock lock(&mutex_);
  return instances_[address.text()] = response.instance();
}

}  // namespace reckon
