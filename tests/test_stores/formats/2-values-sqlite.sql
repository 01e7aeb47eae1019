-- Quantities and secrets, as format 2 wrote them. Every later release must open it, so it is never regenerated.
BEGIN TRANSACTION;
CREATE TABLE admission_counts (
    kind TEXT NOT NULL, namespace BLOB NOT NULL, objects BIGINT NOT NULL,
    PRIMARY KEY (kind, namespace)
) WITHOUT ROWID;
INSERT INTO "admission_counts" VALUES('example.com/Disk',X'7465616D',2);
CREATE TABLE admission_fields (
    kind TEXT NOT NULL PRIMARY KEY, api_version TEXT NOT NULL, paths TEXT NOT NULL
);
INSERT INTO "admission_fields" VALUES('example.com/Disk','example.com/v1','["spec.password", "spec.size"]');
CREATE TABLE admission_log (
    version INTEGER NOT NULL PRIMARY KEY, kind TEXT NOT NULL, type TEXT NOT NULL,
    document TEXT NOT NULL, previous TEXT
);
INSERT INTO "admission_log" VALUES(1798582371862413,'','','',NULL);
INSERT INTO "admission_log" VALUES(1798582371862414,'example.com/Disk','ADDED','{"apiVersion":"example.com/v1","kind":"Disk","metadata":{"name":"a","namespace":"team","uid":"4a56dba3-a874-43ae-80e7-2d9295491c9c","generation":1,"creationTimestamp":"2026-12-29T22:12:51Z"},"spec":{"size":"2Gi","password":"replaced-secret"}}',NULL);
INSERT INTO "admission_log" VALUES(1798582371862415,'example.com/Disk','MODIFIED','{"apiVersion":"example.com/v1","kind":"Disk","metadata":{"name":"a","namespace":"team","uid":"4a56dba3-a874-43ae-80e7-2d9295491c9c","generation":2,"creationTimestamp":"2026-12-29T22:12:51Z"},"spec":{"size":"2Gi","password":"current-secret"}}',NULL);
INSERT INTO "admission_log" VALUES(1798582371862416,'example.com/Disk','ADDED','{"apiVersion":"example.com/v1","kind":"Disk","metadata":{"name":"b","namespace":"team","uid":"3319b41d-72a0-4d25-bd52-f6f26ff45ad2","generation":1,"creationTimestamp":"2026-12-29T22:12:51Z"},"spec":{"size":"2048Mi","password":"other-secret"}}',NULL);
INSERT INTO "admission_log" VALUES(1798582371862417,'example.com/Disk','ADDED','{"apiVersion":"example.com/v1","kind":"Disk","metadata":{"name":"c","namespace":"team","uid":"1c717d21-9833-42b5-a9b2-498b7432db3b","generation":1,"creationTimestamp":"2026-12-29T22:12:51Z"},"spec":{"size":"1Gi","password":"deleted-secret"}}',NULL);
INSERT INTO "admission_log" VALUES(1798582371862418,'example.com/Disk','DELETED','{"apiVersion":"example.com/v1","kind":"Disk","metadata":{"name":"c","namespace":"team","uid":"1c717d21-9833-42b5-a9b2-498b7432db3b","generation":1,"creationTimestamp":"2026-12-29T22:12:51Z"},"spec":{"size":"1Gi","password":"deleted-secret"}}',NULL);
CREATE TABLE admission_meta (format INTEGER NOT NULL, declarations TEXT NOT NULL);
INSERT INTO "admission_meta" VALUES(2,'{"example.com/Disk": {"defaults": "", "indexes": ["spec.size"], "namespaced": true, "references": [], "totals": ["spec.size"]}}');
CREATE TABLE admission_objects (
    kind TEXT NOT NULL, namespace BLOB NOT NULL, name BLOB NOT NULL,
    document TEXT NOT NULL, terms BLOB NOT NULL, version BIGINT, amounts TEXT,
    PRIMARY KEY (kind, namespace, name)
);
INSERT INTO "admission_objects" VALUES('example.com/Disk',X'7465616D',X'61','{"apiVersion":"example.com/v1","kind":"Disk","metadata":{"name":"a","namespace":"team","uid":"4a56dba3-a874-43ae-80e7-2d9295491c9c","generation":2,"creationTimestamp":"2026-12-29T22:12:51Z"},"spec":{"size":"2Gi","password":"current-secret"}}',X'A12EA1307443BD360925BEABD168409AC0860F6F05F6502F6D0E38F2B03D1A39',1798582371862415,'{"spec.size":"2147483648"}');
INSERT INTO "admission_objects" VALUES('example.com/Disk',X'7465616D',X'62','{"apiVersion":"example.com/v1","kind":"Disk","metadata":{"name":"b","namespace":"team","uid":"3319b41d-72a0-4d25-bd52-f6f26ff45ad2","generation":1,"creationTimestamp":"2026-12-29T22:12:51Z"},"spec":{"size":"2048Mi","password":"other-secret"}}',X'9DBCDCC2EE91FB988618ADC5192B5CD7B943B37EE09DF79895E468E7D3C3F712',1798582371862416,'{"spec.size":"2147483648"}');
CREATE TABLE admission_terms (
    kind TEXT NOT NULL, term BLOB NOT NULL, namespace BLOB NOT NULL, name BLOB NOT NULL,
    PRIMARY KEY (kind, term, namespace, name)
) WITHOUT ROWID;
INSERT INTO "admission_terms" VALUES('example.com/Disk',X'9DBCDCC2EE91FB988618ADC5192B5CD7',X'7465616D',X'62');
INSERT INTO "admission_terms" VALUES('example.com/Disk',X'A12EA1307443BD360925BEABD168409A',X'7465616D',X'61');
INSERT INTO "admission_terms" VALUES('example.com/Disk',X'B943B37EE09DF79895E468E7D3C3F712',X'7465616D',X'62');
INSERT INTO "admission_terms" VALUES('example.com/Disk',X'C0860F6F05F6502F6D0E38F2B03D1A39',X'7465616D',X'61');
CREATE TABLE admission_totals (
    kind TEXT NOT NULL, namespace BLOB NOT NULL, amounts TEXT NOT NULL,
    PRIMARY KEY (kind, namespace)
) WITHOUT ROWID;
INSERT INTO "admission_totals" VALUES('example.com/Disk',X'7465616D','{"spec.size":"4294967296"}');
COMMIT;
