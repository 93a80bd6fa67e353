#pragma once

// The settings that a Status can name. Each front end has its own spelling of them; see advice.h.
namespace sluice::fields {

// A recipe's settings, by their paths in sluice.proto's Recipe.
constexpr const char* kSteps = "chain.steps";
constexpr const char* kImplementation = "options.implementation";
constexpr const char* kBorder = "options.border";
constexpr const char* kBorderValue = "options.border_value";
constexpr const char* kAlpha = "options.alpha";
constexpr const char* kOutputType = "options.output_type";
constexpr const char* kKeepType = "options.keep_type";
constexpr const char* kNodata = "options.nodata";
constexpr const char* kPalette = "options.palette";
constexpr const char* kFrames = "options.frames";
constexpr const char* kExtensions = "options.extensions";
constexpr const char* kLinear = "options.linear";
constexpr const char* kProfile = "options.profile";
constexpr const char* kVolume = "options.volume";
constexpr const char* kFormat = "encoding.format";
constexpr const char* kQuality = "encoding.quality";
constexpr const char* kStrip = "encoding.strip";
constexpr const char* kSubsampling = "encoding.subsampling";
constexpr const char* kProgressive = "encoding.progressive";
constexpr const char* kPngLevel = "encoding.png_level";
constexpr const char* kTiffCompression = "encoding.tiff_compression";
constexpr const char* kAlso = "also";

// A client's own settings, by their names in ClientOptions. These never cross the wire.
constexpr const char* kAddress = "address";
constexpr const char* kTls = "tls";
constexpr const char* kTlsCa = "tls_ca";
constexpr const char* kTlsClientCert = "tls_client_cert";
constexpr const char* kTlsClientKey = "tls_client_key";
constexpr const char* kTlsName = "tls_name";
constexpr const char* kTokenFile = "token_file";

}  // namespace sluice::fields
