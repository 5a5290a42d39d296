#include "lakepack/store/aws/glue_service.h"

#include <aws/core/AmazonSerializableWebServiceRequest.h>
#include <aws/core/auth/AWSAuthSigner.h>
#include <aws/core/client/AWSClient.h>
#include <aws/core/client/AWSErrorMarshaller.h>
#include <aws/core/config/EndpointResolver.h>
#include <aws/core/platform/Environment.h>
#include <fmt/format.h>

#include "lakepack/base/error.h"
#include "lakepack/store/aws/credentials.h"
#include "lakepack/store/aws/sdk.h"

namespace lakepack {
namespace {

using SdkError = Aws::Client::AWSError<Aws::Client::CoreErrors>;

class Request final : public Aws::AmazonSerializableWebServiceRequest {
 public:
  Request(std::string_view operation, std::string body) : operation_(operation), body_(std::move(body)) {}

  const char* GetServiceRequestName() const override { return operation_.c_str(); }
  Aws::String SerializePayload() const override { return body_; }
  Aws::Http::HeaderValueCollection GetHeaders() const override {
    return {{"content-type", Aws::AMZN_JSON_CONTENT_TYPE_1_1}, {"x-amz-target", "AWSGlue." + operation_}};
  }

 private:
  std::string operation_;
  std::string body_;
};

// A server that stands in for AWS is never passed over for the real one.
std::string EndpointOf(const AwsSettings& settings, const Aws::Client::ClientConfiguration& config) {
  for (const std::string& endpoint :
       {Aws::Environment::GetEnv("AWS_ENDPOINT_URL_GLUE"), settings.endpoint_url,
        Aws::Config::EndpointResolver::EndpointSource("glue", config.profileName)}) {
    CheckEndpoint(endpoint);
    if (!endpoint.empty()) return endpoint;
  }
  return fmt::format("https://glue.{}.amazonaws.com{}", config.region,
                     config.region.starts_with("cn-") ? ".cn" : "");
}

std::pair<ErrorKind, std::string_view> Diagnose(const SdkError& error) {
  const std::string& code = error.GetExceptionName();
  const int status = static_cast<int>(error.GetResponseCode());
  if (error.GetErrorType() == Aws::Client::CoreErrors::NETWORK_CONNECTION) {
    return {NeverConnected() ? ErrorKind::kUnreachable : ErrorKind::kRetry,
            "check the endpoint and the network"};
  }
  if (code.contains("Throttl") || status == 429 || status == 503)
    return {ErrorKind::kThrottled, "try again later"};
  if (code.starts_with("AccessDenied") || status == 403)
    return {ErrorKind::kDenied, "check your AWS credentials and their permissions"};
  if ((status >= 500 && status != 501) || code == "OperationTimeoutException" ||
      code == "InternalServiceException" || code == "ResourceNotReadyException" || code.contains("Retryable"))
    return {ErrorKind::kRetry, "try again later"};
  return {ErrorKind::kFailed, "check the request against the catalog"};
}

// The SDK's build has no client for Glue, and this needs only its signing and its reading of errors.
class GlueClient final : public Aws::Client::AWSJsonClient {
 public:
  GlueClient(const AwsSettings& settings, const Aws::Client::ClientConfiguration& config)
      : AWSJsonClient(config,
                      std::make_shared<Aws::Client::AWSAuthV4Signer>(
                          FindCredentials(settings, config, "the Glue catalog"), "glue", config.region),
                      std::make_shared<Aws::Client::JsonErrorMarshaller>()),
        endpoint_(EndpointOf(settings, config)) {
    ReplaceHttpClient(GetHttpClient(), config);
  }

  GlueReply Call(std::string_view operation, const std::string& body) const {
    auto outcome = MakeRequestWithUnparsedResponse(Aws::Http::URI(endpoint_), Request(operation, body));
    if (outcome.IsSuccess()) {
      auto result = outcome.GetResultWithOwnership();
      return {.body = {std::istreambuf_iterator<char>(result.GetPayload().GetUnderlyingStream()), {}}};
    }
    const SdkError& error = outcome.GetError();
    const std::string& code = error.GetExceptionName();
    using enum GlueReply::Status;
    if (code == "EntityNotFoundException") return {kNotFound, error.GetMessage()};
    if (code == "AlreadyExistsException") return {kAlreadyExists, error.GetMessage()};
    if (code == "ConcurrentModificationException") return {kModifiedMeanwhile, error.GetMessage()};
    const auto [kind, next_step] = Diagnose(error);
    throw Error(kind, fmt::format("Glue's {} failed at {}: {}{}; {}", operation, endpoint_,
                                  error.GetMessage(), code.empty() ? "" : " (" + code + ')', next_step));
  }

 private:
  const std::string endpoint_;
};

}  // namespace

GlueService OpenGlue(const AwsSettings& settings, size_t max_connections) {
  const std::string profile = ChooseProfile(settings);
  if (FindRegion(settings, profile).empty()) {
    throw Error(ErrorKind::kFailed,
                "no AWS region is set, and each region has a Glue catalog of its own; pass --region, or set "
                "AWS_REGION");
  }
  Aws::Client::ClientConfiguration config(profile.c_str(), /*shouldDisableIMDS=*/true);
  Configure(settings, profile, max_connections, config);
  return [client = std::make_shared<GlueClient>(settings, config)](std::string_view operation,
                                                                   const std::string& request) {
    return client->Call(operation, request);
  };
}

}  // namespace lakepack
