#include "lakepack/store/aws/credentials.h"

#include <aws/core/auth/AWSCredentialsProviderChain.h>
#include <aws/core/auth/GeneralHTTPCredentialsProvider.h>
#include <aws/core/auth/LoginCredentialsProvider.h>
#include <aws/core/auth/SSOCredentialsProvider.h>
#include <aws/core/auth/STSCredentialsProvider.h>
#include <aws/core/client/DefaultRetryStrategy.h>
#include <aws/core/config/EndpointResolver.h>
#include <aws/core/platform/Environment.h>
#include <aws/sts/STSClient.h>
#include <aws/sts/model/AssumeRoleRequest.h>
#include <fmt/format.h>

#include <charconv>

#include "lakepack/base/error.h"

namespace lakepack {
namespace {

namespace auth = Aws::Auth;
using Configuration = Aws::Client::ClientConfiguration;

// Keys that are fetched again shortly before they expire, and when they are refused.
class RenewedKeys final : public auth::AWSCredentialsProvider {
 public:
  explicit RenewedKeys(std::function<AwsSettings::Keys()> fetch)
      : fetch_(std::move(fetch)), keys_(fetch_()) {}

  auth::AWSCredentials GetAWSCredentials() override {
    const std::scoped_lock lock(mutex_);
    if (const Time now = SystemClock().Now();
        keys_.expires && now > *keys_.expires - kMargin && now > fetched_ + kMargin / 10) {
      try {
        Fetch();
      } catch (const Error&) {
        fetched_ =
            now;  // The old keys may still serve. Once they are refused, Renew says why there are no others.
      }
    }
    return {keys_.id, keys_.secret, keys_.token};
  }

  // The requests that were in flight are all refused at about the same time, and one fetch serves them.
  bool Renew() {
    const std::scoped_lock lock(mutex_);
    if (!changed_ || SystemClock().Now() > fetched_ + std::chrono::seconds(1)) Fetch();
    return changed_;
  }

 private:
  static constexpr Duration kMargin = std::chrono::minutes(5);

  void Fetch() {
    const AwsSettings::Keys old = std::exchange(keys_, fetch_());
    changed_ = old.id != keys_.id || old.token != keys_.token;
    fetched_ = SystemClock().Now();
  }

  const std::function<AwsSettings::Keys()> fetch_;
  std::mutex mutex_;
  AwsSettings::Keys keys_;
  Time fetched_ = SystemClock().Now();
  bool changed_ = false;
};

// The container's role, or else the instance's.
class MachineRole final : public auth::AWSCredentialsProviderChain {
 public:
  explicit MachineRole(const Configuration& config) {
    const auth::DefaultAWSCredentialsProviderChain chain(config.credentialProviderConfig);
    for (const Credentials& provider : chain.GetProviders()) {
      if (std::dynamic_pointer_cast<auth::GeneralHTTPCredentialsProvider>(provider) ||
          std::dynamic_pointer_cast<auth::InstanceProfileCredentialsProvider>(provider))
        AddProvider(provider);
    }
  }
};

struct Role {
  std::string arn;
  std::string session_name;
  std::string external_id;
  int seconds = 0;  // Zero for the usual hour.
};

Credentials Assume(const Role& role, const Credentials& source, const Configuration& config) {
  Aws::STS::STSClientConfiguration own(config);
  own.endpointOverride = Aws::Config::EndpointResolver::EndpointSource("sts", config.profileName);
  CheckEndpoint(own.endpointOverride);
  own.retryStrategy = std::make_shared<Aws::Client::DefaultRetryStrategy>(3);
  return std::make_shared<RenewedKeys>([role,
                                        sts = std::make_shared<Aws::STS::STSClient>(source, nullptr, own)] {
    Aws::STS::Model::AssumeRoleRequest request;
    request.SetRoleArn(role.arn);
    request.SetRoleSessionName(role.session_name.empty() ? "lakepack" : role.session_name);
    if (!role.external_id.empty()) request.SetExternalId(role.external_id);
    if (role.seconds > 0) request.SetDurationSeconds(role.seconds);
    const auto outcome = sts->AssumeRole(request);
    if (!outcome.IsSuccess())
      throw Error(outcome.GetError().ShouldRetry() ? ErrorKind::kRetry : ErrorKind::kFailed,
                  fmt::format("cannot assume the role {}: {}", role.arn, outcome.GetError().GetMessage()));
    const Aws::STS::Model::Credentials& keys = outcome.GetResult().GetCredentials();
    return AwsSettings::Keys{keys.GetAccessKeyId(), keys.GetSecretAccessKey(), keys.GetSessionToken(),
                             keys.GetExpiration().UnderlyingTimestamp()};
  });
}

// One profile of the config file and the credentials file.
class Profile {
 public:
  Profile(std::string name, const Configuration& config) : name_(std::move(name)), config_(config) {}

  bool has_role() const { return !Setting("role_arn").empty(); }

  // Null if it names no credentials. Throws kFailed if it names some that cannot be had.
  Credentials Find(int depth = 0) const {
    if (has_role()) return Checked(RoleCredentials(depth), "its role");
    if (!Setting("web_identity_token_file").empty()) Refuse("has a web_identity_token_file, and no role_arn");
    auto own = config_.credentialProviderConfig;
    own.profile = name_;
    if (!(Setting("sso_session") + Setting("sso_start_url") + Setting("sso_account_id") +
          Setting("sso_role_name"))
             .empty())
      return Checked(std::make_shared<auth::SSOCredentialsProvider>(name_),
                     "its SSO session; run 'aws sso login'");
    if (Credentials keys = StaticKeys()) return keys;
    if (own.loginCredentialProviderConfig.loginSession = Setting("login_session");
        !own.loginCredentialProviderConfig.loginSession.empty())
      return Checked(std::make_shared<auth::LoginCredentialsProvider>(own),
                     "its login session; run 'aws login'");
    if (!Setting("credential_process").empty())
      return Checked(std::make_shared<auth::ProcessCredentialsProvider>(name_), "its credential_process");
    return nullptr;
  }

 private:
  static constexpr int kLongestChain = 8;

  std::string Setting(const std::string& key) const {
    const std::string value = Aws::Config::GetCachedCredentialsProfile(name_).GetValue(key);
    return value.empty() ? Aws::Config::GetCachedConfigValue(name_, key) : value;
  }

  [[noreturn]] void Refuse(std::string_view cause) const {
    throw Error(ErrorKind::kFailed, fmt::format("the AWS profile '{}' {}", name_, cause));
  }

  Credentials Checked(Credentials credentials, std::string_view source) const {
    if (credentials->GetAWSCredentials().IsEmpty()) Refuse(fmt::format("got no credentials from {}", source));
    return credentials;
  }

  Credentials StaticKeys() const {
    const auth::AWSCredentials keys(Setting("aws_access_key_id"), Setting("aws_secret_access_key"),
                                    Setting("aws_session_token"));
    if (keys.IsEmpty()) return nullptr;
    if (keys.GetAWSAccessKeyId().empty() || keys.GetAWSSecretKey().empty())
      Refuse("has only one of aws_access_key_id and aws_secret_access_key");
    // Other programs rotate the keys in the credentials file, which this provider reads again.
    if (!Aws::Config::GetCachedCredentials(name_).IsEmpty())
      return std::make_shared<auth::ProfileConfigFileAWSCredentialsProvider>(name_.c_str());
    return std::make_shared<auth::SimpleAWSCredentialsProvider>(keys);
  }

  Credentials RoleCredentials(int depth) const {
    Role role{Setting("role_arn"), Setting("role_session_name"), Setting("external_id")};
    if (const std::string token = Setting("web_identity_token_file"); !token.empty()) {
      auto own = config_.credentialProviderConfig;
      own.stsCredentialsProviderConfig = {role.arn,
                                          role.session_name.empty() ? "lakepack" : role.session_name, token};
      return std::make_shared<auth::STSAssumeRoleWebIdentityCredentialsProvider>(own);
    }
    if (!Setting("mfa_serial").empty())
      Refuse("needs an MFA code, which lakepack cannot ask for; use 'aws configure export-credentials'");
    const std::string seconds = Setting("duration_seconds");
    std::from_chars(seconds.data(), seconds.data() + seconds.size(), role.seconds);
    const Credentials source = SourceOfRole(depth);
    if (!source) Refuse("has a role_arn, and no source_profile or credential_source that gives credentials");
    return Assume(role, Checked(source, "the source of its role"), config_);
  }

  Credentials SourceOfRole(int depth) const {
    if (const std::string name = Setting("source_profile"); !name.empty()) {
      if (depth == kLongestChain) Refuse("has source profiles that lead in a circle");
      const Profile source(name, config_);
      const Credentials keys = source.StaticKeys();
      return keys ? keys : source.Find(depth + 1);
    }
    const std::string source = Setting("credential_source");
    if (source == "Environment") return std::make_shared<auth::EnvironmentAWSCredentialsProvider>();
    if (source == "Ec2InstanceMetadata" || source == "EcsContainer")
      return std::make_shared<MachineRole>(config_);
    return nullptr;
  }

  const std::string name_;
  const Configuration& config_;
};

Credentials ChooseSource(const AwsSettings& settings, const Configuration& config) {
  if (settings.vended_keys) return std::make_shared<RenewedKeys>(settings.vended_keys);
  const Profile profile(config.profileName, config);
  // A profile that is named outranks the environment.
  if (settings.profile.empty()) {
    if (!Aws::Environment::GetEnv("AWS_ACCESS_KEY_ID").empty())
      return std::make_shared<auth::EnvironmentAWSCredentialsProvider>();
    if (!profile.has_role() && !Aws::Environment::GetEnv("AWS_WEB_IDENTITY_TOKEN_FILE").empty())
      return std::make_shared<auth::STSAssumeRoleWebIdentityCredentialsProvider>(
          config.credentialProviderConfig);
  }
  const Credentials own = profile.Find();
  return own ? own : std::make_shared<MachineRole>(config);
}

}  // namespace

Credentials FindCredentials(const AwsSettings& settings, const Configuration& config,
                            std::string_view wanted_for) {
  const Credentials source = ChooseSource(settings, config);
  if (source->GetAWSCredentials().IsEmpty()) {
    throw Error(ErrorKind::kFailed,
                fmt::format("found no AWS credentials for {}; set AWS_ACCESS_KEY_ID and "
                            "AWS_SECRET_ACCESS_KEY, name a --profile, or run 'aws sso login'",
                            wanted_for));
  }
  return settings.role_arn.empty() ? source
                                   : Assume({settings.role_arn, settings.role_session_name}, source, config);
}

bool Renew(const Credentials& credentials) {
  const auto renewed = std::dynamic_pointer_cast<RenewedKeys>(credentials);
  return renewed && renewed->Renew();
}

}  // namespace lakepack
