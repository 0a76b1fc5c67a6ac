//! Holds the agent to its OpenAPI description.

use std::sync::LazyLock;

use serde_json::{Value, json};

use super::process::Answer;
use super::site;

static DESCRIPTION: LazyLock<Value> = LazyLock::new(|| {
    serde_json::from_str(include_str!("../../../src/agent/openapi.json")).unwrap()
});

/// Asserts that the answer is as described, and so is a request that was accepted.
pub(super) fn check(route: &str, request: &str, answer: &Answer) {
    let (method, path) = route.split_once(' ').unwrap();
    let operation = &DESCRIPTION["paths"][path][method.to_lowercase()];
    if operation.is_null() {
        return assert!([403, 404, 405].contains(&answer.status), "{route} is not described");
    }
    let responses = &operation["responses"];
    let described = responses.get(answer.status.to_string());
    // The default must not hide a status that callers act on.
    let default =
        || (![200, 401, 429, 503].contains(&answer.status)).then(|| &responses["default"]);
    let response = resolve(described.or_else(default).expect("a described status"));
    let media_type = answer.header("content-type").unwrap().split(';').next().unwrap();
    let body = if media_type == "text/plain" { json!(answer.body) } else { answer.json() };
    assert!(fits(&body, &response["content"][media_type]["schema"]), "{route}: {answer:?}");
    assert!(
        answer.header("retry-after").is_none() || response["headers"]["Retry-After"].is_object()
    );
    if answer.status == 200 && method == "POST" {
        let request = serde_json::from_str(request.trim_start_matches('\u{feff}')).unwrap();
        assert!(fits(&request, &request_of(operation)["schema"]), "{route}: {request}");
    }
}

fn request_of(operation: &Value) -> &Value {
    &operation["requestBody"]["content"]["application/json"]
}

fn resolve(part: &Value) -> &Value {
    part["$ref"].as_str().map_or(part, |target| DESCRIPTION.pointer(&target[1..]).unwrap())
}

/// Stricter than JSON Schema, in that every field must be described.
fn fits(value: &Value, schema: &Value) -> bool {
    let schema = resolve(schema);
    if let Some(choices) = schema["oneOf"].as_array() {
        return choices.iter().any(|choice| fits(value, choice));
    }
    if let Some(values) = schema["enum"].as_array() {
        return values.contains(value);
    }
    let is = |name: &str| {
        schema["type"] == name
            || schema["type"].as_array().is_some_and(|it| it.contains(&name.into()))
    };
    match value {
        Value::Null => is("null"),
        Value::Bool(_) => is("boolean"),
        Value::Number(number) => is("integer") && number.is_u64(),
        Value::String(_) => is("string"),
        Value::Array(items) => is("array") && items.iter().all(|item| fits(item, &schema["items"])),
        Value::Object(fields) => {
            let is_described = |(name, field): (&String, &Value)| {
                schema.get("properties").is_none_or(|properties| fits(field, &properties[name]))
            };
            is("object")
                && required(schema).all(|name| fields.contains_key(name))
                && fields.iter().all(is_described)
        }
    }
}

fn required(schema: &Value) -> impl Iterator<Item = &str> {
    schema["required"].as_array().into_iter().flatten().map(|name| name.as_str().unwrap())
}

#[test]
fn each_path_has_the_described_methods_and_demands_the_described_fields() {
    let (_server, _, agent) = site(&[], &[]);
    assert_eq!(agent.ask("GET /openapi.json", "").success(), *DESCRIPTION);
    agent.ask("GET /v1/rehash", "").refuses(404, "unknown_route");
    for (path, operations) in DESCRIPTION["paths"].as_object().unwrap() {
        for method in ["GET", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"] {
            let route = format!("{method} {path}");
            let Some(operation) = operations.get(method.to_lowercase()) else {
                agent.ask(&route, "").refuses(405, "wrong_method");
                continue;
            };
            let Value::Object(example) = &request_of(operation)["example"] else {
                assert_eq!(agent.ask(&route, "").status, 200);
                continue;
            };
            let answer = agent.ask(&route, &json!(example).to_string());
            assert!([200, 401].contains(&answer.status), "{answer:?}");
            for name in required(&request_of(operation)["schema"]) {
                let mut fields = example.clone();
                fields.remove(name);
                let answer = agent.ask(&route, &json!(fields).to_string());
                answer.refuses(400, "malformed");
                assert!(answer.body.contains(&format!("missing field `{name}`")), "{answer:?}");
            }
        }
    }
}

#[test]
fn what_differs_from_a_schema_does_not_fit() {
    let refusal = json!({ "$ref": "#/components/schemas/Refusal" });
    assert!(fits(&json!({ "code": "busy", "message": "" }), &refusal));
    for wrong in [
        json!({ "code": "busy" }),
        json!({ "code": "idle", "message": "" }),
        json!({ "code": "busy", "message": 1 }),
        json!({ "code": "busy", "message": "", "more": "" }),
    ] {
        assert!(!fits(&wrong, &refusal), "{wrong}");
    }
}
