-- Quantities and secrets, as format 1 wrote them. Every later release must open it, so it is never regenerated.
BEGIN TRANSACTION;
CREATE TABLE admission_counts (
    kind TEXT NOT NULL, namespace BLOB NOT NULL, objects BIGINT NOT NULL,
    PRIMARY KEY (kind, namespace)
) WITHOUT ROWID;
INSERT INTO "admission_counts" VALUES('example.com/Disk',X'7465616D',2);
CREATE TABLE admission_meta (format INTEGER NOT NULL, declarations TEXT NOT NULL);
INSERT INTO "admission_meta" VALUES(1,'{"example.com/Disk": {"indexes": ["spec.size"], "references": []}}');
CREATE TABLE admission_objects (
    kind TEXT NOT NULL, namespace BLOB NOT NULL, name BLOB NOT NULL,
    document TEXT NOT NULL, terms BLOB NOT NULL,
    PRIMARY KEY (kind, namespace, name)
);
INSERT INTO "admission_objects" VALUES('example.com/Disk',X'7465616D',X'61','{"apiVersion":"example.com/v1","kind":"Disk","metadata":{"name":"a","namespace":"team","uid":"7b1bdaff-44a6-4920-b3fd-cdb8f4b903c7","resourceVersion":"1798582369907927","generation":2,"creationTimestamp":"2026-12-29T22:12:49Z"},"spec":{"size":"2Gi","password":"current-secret"}}',X'5A4868B0D0B984318316F256BBB68187C0860F6F05F6502F6D0E38F2B03D1A39');
INSERT INTO "admission_objects" VALUES('example.com/Disk',X'7465616D',X'62','{"apiVersion":"example.com/v1","kind":"Disk","metadata":{"name":"b","namespace":"team","uid":"1f607fcd-8dce-4f15-84c7-087eee893cc0","resourceVersion":"1798582369913227","generation":1,"creationTimestamp":"2026-12-29T22:12:49Z"},"spec":{"size":"2048Mi","password":"other-secret"}}',X'4D8A82CEB230202B23C9A1FB9D85F2B09DBCDCC2EE91FB988618ADC5192B5CD7');
CREATE TABLE admission_terms (
    kind TEXT NOT NULL, term BLOB NOT NULL, namespace BLOB NOT NULL, name BLOB NOT NULL,
    PRIMARY KEY (kind, term, namespace, name)
) WITHOUT ROWID;
INSERT INTO "admission_terms" VALUES('example.com/Disk',X'4D8A82CEB230202B23C9A1FB9D85F2B0',X'7465616D',X'62');
INSERT INTO "admission_terms" VALUES('example.com/Disk',X'5A4868B0D0B984318316F256BBB68187',X'7465616D',X'61');
INSERT INTO "admission_terms" VALUES('example.com/Disk',X'9DBCDCC2EE91FB988618ADC5192B5CD7',X'7465616D',X'62');
INSERT INTO "admission_terms" VALUES('example.com/Disk',X'C0860F6F05F6502F6D0E38F2B03D1A39',X'7465616D',X'61');
COMMIT;
