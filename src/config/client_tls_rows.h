/* The rows of a `struct client_tls_config`, which routes and Keycloak each have. */
#pragma once

#include "config/key_stores.h"
#include "config/rows.h"

/* clang-format off */
/* NOLINTBEGIN(bugprone-macro-parentheses): `store` and `tls` are names */
#define DEFINE_KEY_STORE_ROWS(name, record, store)                                                 \
    static const struct setting name##_loader[] = {                                                \
        {"kind", "KETE's name for the form and the source of the store, such as `pem-file-path`.", \
         SETTING_TEXT, offsetof(record, store.loader.kind), .default_text = "", .max = 64,         \
         .check = key_store_check_kind,                                                            \
         .allowed = "pem-file-text, or pem, der, pkcs7, pkcs12 or jks and then -file-path or "     \
                    "-file-base64"},                                                               \
        {"path", "The file, as KETE names it.",                                                    \
         SETTING_PATH, offsetof(record, store.loader.path), OPTIONAL_PATH},                        \
        {"base64", "The bytes of the file, in base64.",                                            \
         SETTING_SECRET, offsetof(record, store.loader.base64), .default_text = "", .max = MIB,    \
         .may_span_lines = true},                                                                  \
        {"text", "The text of the file.",                                                          \
         SETTING_PEM, offsetof(record, store.loader.text), .default_text = "", .max = MIB},        \
    };                                                                                             \
    static const struct setting name[] = {                                                         \
        {"path", "The file of the [store](routes.md#trust-stores-and-key-stores).",                \
         SETTING_PATH, offsetof(record, store.path), OPTIONAL_PATH},                               \
        {"password", "Opens PKCS#12, or an encrypted PEM key.",                                    \
         SETTING_SECRET, offsetof(record, store.password), OPTIONAL_SECRET},                       \
        {"password_file", "A file that holds the password instead.",                               \
         SETTING_PATH, offsetof(record, store.password_file), OPTIONAL_PATH},                      \
        {"loader", "Other ways to give the store.", SECTION(name##_loader)},                       \
    }

#define CLIENT_TLS_ROWS(record, tls, trust_rows, key_rows)                                         \
    {"verify_hostname", "The server's certificate must be for the host that was asked for.",       \
     SETTING_BOOLEAN, offsetof(record, tls.verify_hostname), .default_text = "true"},              \
    {"trust_store", "The authorities to trust, instead of the system's.", SECTION(trust_rows),     \
     .foreign_keys = key_store_foreign_keys},                                                      \
    {"key_store", "The certificate and key to show.", SECTION(key_rows),                           \
     .foreign_keys = key_store_foreign_keys}
/* NOLINTEND(bugprone-macro-parentheses) */
/* clang-format on */
