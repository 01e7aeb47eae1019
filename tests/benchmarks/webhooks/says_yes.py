"""The least that a webhook can do, on the HTTP server that ours uses. A dry run gets a warning, as proof of life."""

import json
import os

import uvicorn


async def app(scope, receive, send):
    body, more = b"", True
    while more:
        message = await receive()
        body, more = body + message["body"], message.get("more_body")
    request = json.loads(body)["request"]
    response = {"uid": request["uid"], "allowed": True, "warnings": ["yes"] if request["dryRun"] else []}
    answer = json.dumps({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response}).encode()
    headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(answer))]
    await send({"type": "http.response.start", "status": 200, "headers": headers})
    await send({"type": "http.response.body", "body": answer})


if __name__ == "__main__":
    tls = {"ssl_certfile": os.environ["ADMISSION_TLS_CERT"], "ssl_keyfile": os.environ["ADMISSION_TLS_KEY"]}
    port = int(os.environ["ADMISSION_PORT"])
    uvicorn.run(app, host="127.0.0.1", port=port, lifespan="off", access_log=False, timeout_graceful_shutdown=1, **tls)
