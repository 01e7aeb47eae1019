-- Quantities and secrets, as format 1 wrote them. Every later release must open it, so it is never regenerated.
CREATE TABLE admission_counts (
    kind text NOT NULL,
    namespace bytea NOT NULL,
    objects bigint NOT NULL
);
CREATE TABLE admission_meta (
    format integer NOT NULL,
    declarations text NOT NULL
);
CREATE TABLE admission_objects (
    kind text NOT NULL,
    namespace bytea NOT NULL,
    name bytea NOT NULL,
    document text NOT NULL,
    terms bytea NOT NULL
);
CREATE TABLE admission_terms (
    kind text NOT NULL,
    term bytea NOT NULL,
    namespace bytea NOT NULL,
    name bytea NOT NULL
);
INSERT INTO admission_counts VALUES ('example.com/Disk', '\x7465616d', 2);
INSERT INTO admission_meta VALUES (1, '{"example.com/Disk": {"indexes": ["spec.size"], "references": []}}');
INSERT INTO admission_objects VALUES ('example.com/Disk', '\x7465616d', '\x61', '{"apiVersion":"example.com/v1","kind":"Disk","metadata":{"name":"a","namespace":"team","uid":"59a4125e-53ca-4323-8920-296b0e1bdcef","resourceVersion":"1798582370968116","generation":2,"creationTimestamp":"2026-12-29T22:12:50Z"},"spec":{"size":"2Gi","password":"current-secret"}}', '\x5cd63c9c17eb33952ab5033327308a3ec0860f6f05f6502f6d0e38f2b03d1a39');
INSERT INTO admission_objects VALUES ('example.com/Disk', '\x7465616d', '\x62', '{"apiVersion":"example.com/v1","kind":"Disk","metadata":{"name":"b","namespace":"team","uid":"497c061f-f694-4602-b3b8-8a79bb9872eb","resourceVersion":"1798582370977513","generation":1,"creationTimestamp":"2026-12-29T22:12:50Z"},"spec":{"size":"2048Mi","password":"other-secret"}}', '\x88c0f6b0b0e7062e6d06322219f5a8fe9dbcdcc2ee91fb988618adc5192b5cd7');
INSERT INTO admission_terms VALUES ('example.com/Disk', '\x5cd63c9c17eb33952ab5033327308a3e', '\x7465616d', '\x61');
INSERT INTO admission_terms VALUES ('example.com/Disk', '\xc0860f6f05f6502f6d0e38f2b03d1a39', '\x7465616d', '\x61');
INSERT INTO admission_terms VALUES ('example.com/Disk', '\x88c0f6b0b0e7062e6d06322219f5a8fe', '\x7465616d', '\x62');
INSERT INTO admission_terms VALUES ('example.com/Disk', '\x9dbcdcc2ee91fb988618adc5192b5cd7', '\x7465616d', '\x62');
ALTER TABLE ONLY admission_counts
    ADD CONSTRAINT admission_counts_pkey PRIMARY KEY (kind, namespace);
ALTER TABLE ONLY admission_objects
    ADD CONSTRAINT admission_objects_pkey PRIMARY KEY (kind, namespace, name);
ALTER TABLE ONLY admission_terms
    ADD CONSTRAINT admission_terms_pkey PRIMARY KEY (kind, term, namespace, name);
